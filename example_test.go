package plainrow_test

import (
	"context"
	"log"
	"strings"

	"github.com/plainrow/plainrow"
)

func ExampleConvert() {
	event := `{"before":null,"after":{"id":1,"price":"BM4=","is_active":1},"source":{"table":"products"},"op":"c"}`
	err := plainrow.Convert(context.Background(),
		plainrow.Input{Stdin: strings.NewReader(event), Types: []string{"price=decimal(10,2)"}},
		plainrow.Config{Meta: []string{"op"}})
	if err != nil {
		log.Fatal(err)
	}
	// Output: {"id":1,"price":12.30,"is_active":true,"op":"c"}
}
