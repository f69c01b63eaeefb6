package clickhouse

import "net/url"

// settings go with every request, so that a user's profile can neither change a result nor defer a write.
// A server refuses a setting that it does not know, so each must exist in ClickHouse 25.8.
var settings = url.Values{
	// A statement has done its work, all of it, when it returns.
	"async_insert":                     {"0"},
	"insert_deduplicate":               {"0"},
	"mutations_sync":                   {"2"},
	"alter_sync":                       {"2"},
	"input_format_skip_unknown_fields": {"0"},
	"input_format_allow_errors_num":    {"0"},
	"input_format_allow_errors_ratio":  {"0"},
	"select_sequential_consistency":    {"1"},

	// A result is whole and fresh, or an error.
	"final":                      {"0"},
	"limit":                      {"0"},
	"offset":                     {"0"},
	"use_query_cache":            {"0"},
	"apply_deleted_mask":         {"1"},
	"read_overflow_mode":         {"throw"},
	"read_overflow_mode_leaf":    {"throw"},
	"group_by_overflow_mode":     {"throw"},
	"sort_overflow_mode":         {"throw"},
	"result_overflow_mode":       {"throw"},
	"timeout_overflow_mode":      {"throw"},
	"timeout_overflow_mode_leaf": {"throw"},
	"set_overflow_mode":          {"throw"},
	"join_overflow_mode":         {"throw"},
	"transfer_overflow_mode":     {"throw"},
	"distinct_overflow_mode":     {"throw"},

	// A search may skip parts by an index, but must still see a later version that the index has ruled out.
	"use_skip_indexes_if_final":            {"1"},
	"use_skip_indexes_if_final_exact_mode": {"1"},

	// SQL means the same on every server.
	"dialect":                                   {"clickhouse"},
	"data_type_default_nullable":                {"0"},
	"flatten_nested":                            {"0"},
	"join_use_nulls":                            {"0"},
	"prefer_column_name_to_alias":               {"0"},
	"transform_null_in":                         {"0"},
	"precise_float_parsing":                     {"1"},
	"cast_keep_nullable":                        {"0"},
	"aggregate_functions_null_for_empty":        {"0"},
	"empty_result_for_aggregation_by_empty_set": {"0"},

	// Values are spelled in one way.
	"session_timezone":                     {"UTC"},
	"date_time_input_format":               {"basic"},
	"date_time_output_format":              {"simple"},
	"output_format_decimal_trailing_zeros": {"0"},
	"default_format":                       {"Native"},

	"input_format_native_decode_types_in_binary_format":  {"0"},
	"output_format_native_encode_types_in_binary_format": {"0"},

	// These limits guard against slips at a prompt, and would stop large tables and batches.
	"max_execution_time":              {"0"},
	"max_partitions_per_insert_block": {"0"},
	"max_table_size_to_drop":          {"0"},
	"max_partition_size_to_drop":      {"0"},
	"max_query_size":                  {"268435456"},
	"max_ast_elements":                {"5000000"},
	"max_expanded_ast_elements":       {"5000000"},
}.Encode()
