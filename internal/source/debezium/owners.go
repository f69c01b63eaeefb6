package debezium

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
)

// owner is the table that a name stands for. Outputs and decisions go by the name alone, which
// has no server, and no database where there are schemas. So two tables can meet in one name.
type owner struct {
	Server   string `json:"server,omitempty"`
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
}

func ownerOf(t *change.Table) owner { return owner{t.SourceName, t.Database, t.Schema} }

// spell returns the whole name of the owner's table, given the name that outputs use.
func (o owner) spell(name string) string {
	if o.Schema != "" && o.Database != "" {
		name = o.Database + "." + name
	}
	if o.Server == "" {
		return name
	}
	return name + " of the server " + o.Server
}

// owners gives each name to the first table that comes with it, for as long as the state lasts.
type owners struct {
	// These need the turn. group is nil unless a consumer group shares the names.
	claimed map[string]owner
	group   *kafka.Names

	// Only the pipeline's writer touches these. A claim counts for the state once its unit is written.
	written map[string]owner
	saved   []byte
}

// load takes what save gave. It is empty at first, and in the state of a release that kept no owners.
func (o *owners) load(saved []byte) error {
	o.written, o.saved = map[string]owner{}, saved
	if len(saved) > 0 {
		if err := json.Unmarshal(saved, &o.written); err != nil {
			return fmt.Errorf("cannot read the stored names of the tables: %w", err)
		}
	}
	o.claimed = maps.Clone(o.written)
	return nil
}

// agree returns the owner of a name that is new to this process. Another member of its group may have been earlier.
func (o *owners) agree(name string, claimant owner) (holder owner, err error) {
	if o.group == nil {
		return claimant, nil
	}
	claim, err := json.Marshal(claimant)
	if err != nil {
		return holder, err
	}
	first, err := o.group.Claim(name, claim)
	if err != nil {
		return holder, err
	}
	return parseClaim(name, first)
}

func parseClaim(name string, claim []byte) (holder owner, err error) {
	if err := json.Unmarshal(claim, &holder); err != nil {
		return holder, fmt.Errorf("cannot read the group's claim on the name %s: %w", name, err)
	}
	return holder, nil
}

func (o *owners) keep(claims map[string]owner) {
	if len(claims) > 0 {
		maps.Copy(o.written, claims)
		o.saved = nil
	}
}

func (o *owners) save() (_ []byte, err error) {
	if o.saved == nil && len(o.written) > 0 {
		o.saved, err = json.Marshal(o.written)
	}
	return o.saved, err
}

// claimName fails if a table's name is another table's. It needs the turn.
func (v *converter) claimName(t *change.Table) error {
	if v.config.MergeDatabases || t.Name == "" {
		return nil
	}
	name, claimant := t.String(), ownerOf(t)
	holder, isTaken := v.owners.claimed[name]
	if !isTaken {
		var err error
		holder, err = v.owners.agree(name, claimant)
		if err != nil {
			return notTheEvent{err}
		}
		v.owners.claimed[name] = holder
		v.outcome.claims[name] = holder
	}
	if holder == claimant {
		return nil
	}
	return notTheEvent{fmt.Errorf("%s would be mixed with %s, since the outputs call both %s; "+
		"go on with --databases '%s', and convert the other to another directory or under another --name; "+
		"or, if their rows belong together, add --merge-databases",
		claimant.spell(name), holder.spell(name), name, holder.pattern(claimant))}
}

// all returns the owners of all names. It needs the turn.
func (o *owners) all() ([]owner, error) {
	if o.group == nil {
		return slices.Collect(maps.Values(o.claimed)), nil
	}
	claims, err := o.group.Holders()
	if err != nil {
		return nil, err
	}
	var holders []owner
	for name, claim := range claims {
		holder, err := parseClaim(name, claim)
		if err != nil {
			return nil, err
		}
		holders = append(holders, holder)
	}
	return holders, nil
}

// refuseMistypedDatabases fails if --databases leaves out a database that the pipeline has written, and has a pattern
// that matches none such. A topic's events would be passed for good. It needs the turn.
func (v *converter) refuseMistypedDatabases(t *change.Table) error {
	if !v.options.Selects(t.Namespace(), t.Name) {
		return nil
	}
	known, err := v.owners.all()
	if err != nil {
		return notTheEvent{err}
	}
	if !slices.ContainsFunc(known, func(o owner) bool { return o.Server == t.SourceName && o.Database == t.Database }) {
		return nil
	}
	for _, p := range v.config.Databases {
		if !slices.ContainsFunc(known, func(o owner) bool { return p.Match(o.Server, o.Database) }) {
			return notTheEvent{fmt.Errorf("--databases %s matches no database that this pipeline has written, "+
				"and %s would be left out from here on; correct the pattern, or convert other databases "+
				"to another directory or under another --name", p.Text, ownerOf(t).spell(t.String()))}
		}
	}
	return nil
}

// pattern returns a value for --databases that takes o and not other.
func (o owner) pattern(other owner) string {
	if o.Database != other.Database {
		return regexp.QuoteMeta(o.Database)
	}
	return regexp.QuoteMeta(o.Server) + `\..*`
}
