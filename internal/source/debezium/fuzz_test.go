package debezium_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/plainrow/plainrow"
)

// FuzzShapes wants valid JSON out of any input, and the same however the input is cut up.
func FuzzShapes(f *testing.F) {
	for _, seed := range []string{
		kcat("s.d.t", `{"id":1,"__dbz__x":"s.d.a"}`, `{"id":1}`, `"headers":["__op","c"],`) + "\n" + kcat("s.d.a", "Struct{id=1}", "null", ""),
		"Struct{id=2,s=a}\t" + strconv.Quote(moved),
		`{"id":1}` + "\t" + wrap("s.d.t.Value", `{"field":"id","type":"int32"}`, `{"id":1,"__deleted":"true"}`) + "\n" + `{"id":1}` + "\t",
		`{"after":{"d.Value":{"p":"\u0004Î","a":{"array":[{"bytes":"a"}]},"m":{"map":{"a":null}}}},"op":"c","ts_ms":{"long":5}}`,
		`{"specversion":"1.0","type":"x","source":"/debezium/mysql/a","iodebeziumop":"u","iodebeziumpos":"4","data":` + moved + `}`,
		`{"after":{"at":"2024-10-27 02:30:00.5","day":"0000-00-00","clock":"-100:00:00"},"op":"c"}`,
		canal("UPDATE", `"pkNames":["a"],"mysqlType":{"a":"bit(3)","b":"set('x','y''')","c":"binary(2)","d":"decimal(4,2)","e":"timestamp(2)","g":"point"},`+
			`"data":[{"a":"1","b":"3","c":"ÿ","d":"1.5","e":"2024-01-02 03:04:05.6","g":null}],"old":[{"a":"2"}]`),
	} {
		f.Add(seed+"\n", false)
		f.Add(seed+"\n", true)
	}
	f.Fuzz(func(t *testing.T, events string, flattened bool) {
		input := plainrow.Input{
			Flattened: flattened, TimeZone: "Europe/Berlin", Stdin: strings.NewReader(events),
			Types: []string{"p=decimal(9,2)", "at=zoned-timestamp", "day=date", "clock=time-micros"},
		}
		config := plainrow.Config{Meta: []string{"op", "source_table", "source_gtid", "source_transaction"}}
		whole, wholeErr := convert(t, input, config)
		input.Stdin = iotest.OneByteReader(strings.NewReader(events))
		if inBytes, err := convert(t, input, config); wholeErr == nil && (err != nil || whole != inBytes) {
			t.Errorf("whole: %s\nbyte by byte: %s, %v", whole, inBytes, err)
		}
		for line := range strings.Lines(whole) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%q is not JSON", line)
			}
		}
	})
}
