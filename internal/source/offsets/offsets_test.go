package offsets

import (
	"encoding/binary"
	"strconv"
	"strings"
	"testing"
)

const (
	key      = `["shop",{"server":"shop"}]`
	otherKey = `["crm",{"server":"crm"}]`
	earlier  = `{"file":"binlog.000001","pos":4}`
	value    = `{"ts_sec":1,"file":"binlog.000002","pos":1534,"gtids":"0-1-5","row":2,"server_id":1,"event":2}`
)

// javaMap is what ObjectOutputStream writes for a HashMap of keys and values. An empty one is null.
func javaMap(texts ...string) string {
	data := []byte(javaMagic + "sr\x00\x11java.util.HashMap\x05\x07\xda\xc1\xc3\x16\x60\xd1\x03\x00\x02F\x00\nloadFactorI\x00\tthresholdxp" +
		"?@\x00\x00\x00\x00\x00\x0cw\x08\x00\x00\x00\x10")
	data = binary.BigEndian.AppendUint32(data, uint32(len(texts)/2))
	for i, text := range texts {
		switch {
		case text == "":
			data = append(data, javaNull...)
			continue
		case i == 0:
			data = append(data, firstArray...)
		default:
			data = append(data, laterArray...)
		}
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...)
	}
	return string(data) + "x"
}

var forms = []string{
	value,
	`{"offsets": [{"partition": {"server": "shop"}, "offset": ` + value + "}]}\r\n",
	`{"partition": {"server": "shop"}, "offset": ` + value + "}",
	key + "\t" + earlier + "\n" + key + "\t" + value + "\n",
	otherKey + "|" + earlier + "\n" + key + "|" + value + "\n" + otherKey + "|null\n",
	`{"schema":null,"payload":` + key + `} {"schema":null,"payload":` + value + `}`,
	`{"topic":"connect-offsets","partition":3,"offset":7,"key":` + strconv.Quote(key) + `,"payload":` + strconv.Quote(value) + `}`,
	javaMap(`{"schema":null,"payload":`+key+`}`, value),
	javaMap(otherKey, "", key, value),
}

func TestEveryFormGivesTheSameOffset(t *testing.T) {
	for _, text := range forms {
		if got, err := Parse([]byte(text)); err != nil || got != (Offset{File: "binlog.000002", Pos: 1534, GTIDs: "0-1-5"}) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestOffsetsThatCouldLeaveAGapAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"file":"b.1","pos":4,"snapshot":true}`:                                      "its snapshot",
		`{"file":"b.1","pos":4,"snapshot":"INITIAL"}`:                                 "its snapshot",
		`{"lsn":9,"snapshot":"BLOCKING","snapshot_completed":false}`:                  "its snapshot",
		`{"lsn":9,"snapshot":true,"last_snapshot_record":false}`:                      "its snapshot",
		`{"lsn":9,"snapshot":{}}`:                                                     "its snapshot",
		`{"lsn":9,"snapshot":true,"last_snapshot_record":true}`:                       "",
		`{"scn":"9","snapshot":"INITIAL","snapshot_completed":true}`:                  "",
		`{"lsn":9,"snapshot":"false","incremental_snapshot_collections":"[]"}`:        "",
		`{"lsn":9,"incremental_snapshot_collections":"[{\"id\":\"public.orders\"}]"}`: "incremental",
		key + value + otherKey + earlier:                                              "several connectors",
		javaMap(key, value, otherKey, earlier):                                        "several connectors",
		earlier + "\n" + value:                                                        "no key",
		key + value + key + "null":                                                    "deleted",
		`{"offsets":[]}`:                                                              "no offset",
		"":                                                                            "no offset",
		key + value + key:                                                             "not JSON",
		value[:30]:                                                                    "not JSON",
		`{"file":"b.1","pos":-4}`:                                                     "not one of Debezium's",
		`{"resume_token":"82"}`:                                                       "no file, lsn or scn",
		strings.TrimSuffix(javaMap(key, value), `"event":2}x`):                        "damaged",
	} {
		if _, err := Parse([]byte(text)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if offset, err := Parse(data); err == nil && offset == (Offset{}) {
			t.Error("an empty offset is accepted")
		}
	})
}
