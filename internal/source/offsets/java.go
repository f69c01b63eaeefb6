package offsets

import (
	"bytes"
	"errors"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// The embedded engine's file is a HashMap of byte arrays, in Java's serialization.
const (
	javaMagic = "\xac\xed\x00\x05"
	// mapContent is the tag and the length of the block with the map's capacity and size.
	mapContent = "\x77\x08"
	// mapFields ends the description of the class, and is followed by the values of its two fields.
	mapFields = "threshold\x78\x70"
	// firstArray describes the class byte[], and laterArray refers to that description.
	firstArray = "\x75\x72\x00\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\x00\x00\x78\x70"
	laterArray = "\x75\x71\x00\x7e\x00\x02"
	javaNull   = "\x70"
)

func readJavaMap(data []byte) (messages []message, _ error) {
	damaged := errors.New("the file is damaged, or is not the offset file of Debezium's engine")
	_, fields, _ := bytes.Cut(data, []byte(mapFields))
	c := cursor.New(fields)
	c.Bytes(8)
	if string(c.Bytes(len(mapContent))) != mapContent {
		return nil, damaged
	}
	c.Bytes(4)
	for range c.Big(4) {
		key, hasKey := readJavaBytes(&c)
		value, hasValue := readJavaBytes(&c)
		if !hasKey || !hasValue {
			return nil, damaged
		}
		messages = append(messages, message{key, value})
	}
	return messages, nil
}

func readJavaBytes(c *cursor.Cursor) (content []byte, ok bool) {
	if skip(c, javaNull) {
		return nil, true
	}
	if !skip(c, firstArray) && !skip(c, laterArray) {
		return nil, false
	}
	content = c.Bytes(int(c.Big(4)))
	return content, c.Err() == nil
}

// skip moves past a prefix, if that comes next.
func skip(c *cursor.Cursor, prefix string) bool {
	ahead := *c
	if string(ahead.Bytes(len(prefix))) != prefix {
		return false
	}
	*c = ahead
	return true
}
