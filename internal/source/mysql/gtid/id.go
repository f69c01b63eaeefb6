// Package gtid holds the global transaction ids of MySQL and MariaDB, and sets of them.
package gtid

import (
	"fmt"
	"strconv"

	"github.com/google/uuid"
)

// ID names one transaction. Its Number is 0 if the transaction has none.
type ID struct {
	Number uint64

	// Source and Tag are MySQL's. Most transactions have no tag.
	Source uuid.UUID
	Tag    string

	// MariaDB says that Domain and Server count instead.
	MariaDB        bool
	Domain, Server uint32
}

// String spells the id as its server does.
func (id ID) String() string {
	switch {
	case id.MariaDB:
		return fmt.Sprintf("%d-%d-%d", id.Domain, id.Server, id.Number)
	case id.Tag != "":
		return fmt.Sprintf("%s:%s:%d", id.Source, id.Tag, id.Number)
	}
	return id.Source.String() + ":" + strconv.FormatUint(id.Number, 10)
}
