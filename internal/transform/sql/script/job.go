package script

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// JobZone is the zone that a job must set, since Flink would take its host's. It is nil if the script sets one.
func (s *Script) JobZone() (*time.Location, error) {
	// A query that only Flink can run has an error here.
	first := slices.IndexFunc(s.Statements, func(each syntax.Statement) bool {
		return each.Query != nil || each.Err != nil
	})
	if s.zones[max(first, 0)] != nil {
		return nil, nil
	}
	var zone *time.Location
	for _, source := range s.Sources {
		if zone != nil && source.zone != nil && source.zone.String() != zone.String() {
			return nil, syntax.Errorf(source.Table.Option(serverZone).Line,
				"the tables differ in '%s', and a job has one zone; choose it with SET '%s' = '...'",
				serverZone, ZoneSetting)
		}
		zone = cmp.Or(zone, source.zone)
	}
	return cmp.Or(zone, time.UTC), nil
}

// Job returns the script with other statements in place of some of its tables. The zone is that of JobZone.
func (s *Script) Job(zone *time.Location, standins map[*syntax.Table]string) string {
	var parts []string
	if zone != nil {
		parts = append(parts, "SET '"+ZoneSetting+"' = "+syntax.QuoteString(zone.String())+";\n")
	}
	for _, statement := range s.Statements {
		if standin, replaced := standins[statement.Table]; replaced {
			parts = append(parts, standin)
		} else {
			parts = append(parts, statement.Source+";\n")
		}
	}
	return strings.Join(parts, "\n")
}
