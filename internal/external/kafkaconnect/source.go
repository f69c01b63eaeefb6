package kafkaconnect

import "regexp"

const mysqlFields = "table:string? server_id:int64 gtid:string? file:string pos:int64 row:int32 " +
	"thread:int64? query:string?"

var ownSourceFields = map[string]string{
	"mysql":      mysqlFields,
	"mariadb":    mysqlFields,
	"postgresql": "schema:string table:string txId:int64? lsn:int64? xmin:int64? origin:string? origin_lsn:int64?",
	"oracle": "schema:string table:string txId:string? scn:string? commit_scn:string? lcr_position:string? " +
		"rs_id:string? ssn:int64? redo_thread:int32? user_name:string? redo_sql:string? row_id:string? " +
		"commit_ts_ms:int64? start_scn:string? start_ts_ms:int64? txSeq:int64?",
	"sqlserver": "schema:string table:string change_lsn:string? commit_lsn:string? event_serial_no:int64?",
}

// Systems are the connectors whose source blocks are known.
var Systems = []string{"mysql", "postgresql", "oracle", "sqlserver"}

// Source is the schema of an event's source block.
func Source(system string) Node {
	own, known := ownSourceFields[system]
	if !known {
		own = "schema:string? table:string?"
	}

	const phases = "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"
	snapshot := Named("string", Enum, "allowed", phases)
	snapshot.Field = "snapshot"
	snapshot.Optional = true
	snapshot.Default = []byte(`"false"`)
	fields := append(Fields("version:string connector:string name:string ts_ms:int64"), snapshot)
	fields = append(fields, Fields("db:string sequence:string? ts_us:int64? ts_ns:int64? "+own)...)
	name := "io.debezium.connector." + system + ".Source"
	return Node{Type: "struct", Fields: fields, Name: name, Version: 1, Field: "source"}
}

// DetailName is the metadata field that a field of the source block becomes.
func DetailName(field string) string {
	switch field {
	case "txId":
		return "source_transaction_id"
	case "txSeq":
		return "source_transaction_seq"
	}
	return "source_" + field
}

var notInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// Topic is the name that Debezium gives a table's topic, and with which its schemas' names begin.
func Topic(prefix, system, database, schema, table string) string {
	switch {
	case system == "sqlserver":
		schema = database + "." + schema
	case schema == "":
		schema = database
	}
	return notInTopic.ReplaceAllString(prefix+"."+schema+"."+table, "_")
}
