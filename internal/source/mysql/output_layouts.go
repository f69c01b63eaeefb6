package mysql

import (
	"maps"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// owesLayouts reports whether newLayouts may have something to say.
func (o *output) owesLayouts() bool { return o.options.Layouts && !o.tables.derived.reported }

// newLayouts returns the layouts of the captured tables whose definition this run has not handed on yet.
func (o *output) newLayouts() (layouts []*change.Table) {
	if !o.owesLayouts() {
		return nil
	}
	o.tables.derived.reported = true
	if o.reported == nil {
		o.reported = map[schema.Name]*schema.Table{}
	}
	maps.DeleteFunc(o.reported, func(name schema.Name, _ *schema.Table) bool { return !o.tables.isCaptured(name) })
	for _, name := range o.tables.captured() {
		definition := o.tables.definition(name)
		if definition != nil && definition != o.reported[name] {
			o.reported[name] = definition
			layouts = append(layouts, row.TableOf(o.lookups.System(), name, definition))
		}
	}
	return layouts
}
