misread: ""
