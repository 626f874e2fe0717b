SET preserve_insertion_order = false;
-- Joins run as written, with the events streamed past the small tables. The filters that DuckDB derives from
-- statistics and joins skip no block here, and cost more than the joins themselves.
SET disabled_optimizers = 'join_order,build_side_probe_side,join_filter_pushdown,statistics_propagation,in_clause';
-- A larger file, written in about half the time.
SET force_compression = 'uncompressed';
-- Buffers that are used again cost less than fresh memory.
SET memory_limit = (200 * current_setting('threads')) || 'MB';
