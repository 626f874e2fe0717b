"""The five roles and the loop they share."""
