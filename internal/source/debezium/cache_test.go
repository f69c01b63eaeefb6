package debezium

import (
	"fmt"
	"testing"

	"github.com/plainrow/plainrow/change"
)

func TestTheCacheKeepsWhatIsInUse(t *testing.T) {
	c := newCache()
	busy := &layout{key: "busy", table: new(change.Table)}
	c.addLayout(busy)
	text := []byte(`{"fields":[]}`)
	first := c.addSchema(text, new(schema))
	for n := range 2 * cacheBytes / layoutBytes {
		c.addLayout(&layout{key: fmt.Sprint(n), table: busy.table})
		if c.layout([]byte("busy")) != busy || c.bytes > cacheBytes {
			t.Fatalf("after %d layouts it holds %d bytes, or has lost the one in use", n, c.bytes)
		}
	}
	if c.layout([]byte("0")) != nil || c.schema(text) != nil {
		t.Error("it still holds what was not used")
	}
	if again := c.addSchema(text, new(schema)); again.id == first.id || c.addSchema(text, new(schema)) != again {
		t.Error("a schema must get a new id once it was dropped, and only then")
	}
}
