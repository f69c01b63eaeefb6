package database

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// replica is what the ledger keeps of one source table in one table of the destination. The shards of a merged table
// have one each. A replica never changes once it is in a registry.
type replica struct {
	Name Name `json:"name"`
	// Layout is the last one that the table was given.
	Layout  *change.Table   `json:"layout"`
	Columns []replicaColumn `json:"columns"`
	// Key has the destination's names.
	Key []string `json:"key,omitempty"`
	// IsRetired says that the source has dropped the table, or that it goes elsewhere now.
	IsRetired bool `json:"retired,omitempty"`
	// IsUnsettled says that a column is wider than its layout needs, because it holds older values.
	IsUnsettled bool `json:"unsettled,omitempty"`
	// Generation counts how often a merged table was made. A shard with a lower one than another has lost its rows.
	Generation int `json:"generation,omitempty"`

	// pipeline is empty for this one.
	pipeline string
}

type replicaColumn struct {
	Name string        `json:"name"`
	From change.Column `json:"from"`
	// IsKept says that the source no longer has the column.
	IsKept bool `json:"kept,omitempty"`
	// IsUsers says that a user has made the column, so its type stays and it is never dropped.
	IsUsers bool `json:"users,omitempty"`
}

func (r *replica) source() string { return r.Layout.String() }

func (r *replica) shard() string { return r.Layout.Destination().Shard }

func (r *replica) isMerged() bool { return r.shard() != "" }

func (r *replica) String() string {
	if r.pipeline != "" {
		return r.source() + " of the pipeline " + r.pipeline
	}
	return r.source()
}

func (r *replica) clone() *replica {
	clone := *r
	clone.Columns = slices.Clone(r.Columns)
	return &clone
}

// present lists the columns that the source has.
func (r *replica) present() []replicaColumn {
	return slices.DeleteFunc(slices.Clone(r.Columns), func(c replicaColumn) bool { return c.IsKept })
}

// columnFrom finds a present column by the source's name for it. It returns nil if there is none.
func (r *replica) columnFrom(name string) *replicaColumn {
	i := slices.IndexFunc(r.Columns, func(c replicaColumn) bool { return !c.IsKept && c.From.Name == name })
	if i < 0 {
		return nil
	}
	return &r.Columns[i]
}

// withoutIDs is for a table whose rows are gone. A later one of that name may number its columns afresh.
func (r *replica) withoutIDs() *replica {
	next := r.clone()
	next.Layout = table.WithoutIDs(r.Layout)
	for i := range next.Columns {
		next.Columns[i].From.ID = 0
	}
	return next
}

// replicaKey tells a pipeline's replicas apart.
type replicaKey struct {
	name          Name
	source, shard string
}

func (r *replica) key() replicaKey { return replicaKey{r.Name, r.source(), r.shard()} }

func keyOf(dialect Dialect, layout *change.Table) replicaKey {
	target := layout.Destination()
	return replicaKey{dialect.Place(target.Namespace, target.Name), layout.String(), target.Shard}
}

func hashOf(a, b string) string {
	sum := sha256.Sum256([]byte(a + "\x00" + b))
	return hex.EncodeToString(sum[:16])
}

// entryPrefix is that of all replicas in a table.
func (n Name) entryPrefix() string { return replicaPrefix + hashOf(n.Namespace, n.Table) + "/" }

func (r *replica) file() (file, error) {
	data, err := json.Marshal(r)
	return file{name: r.Name.entryPrefix() + hashOf(r.source(), r.shard()), data: data}, err
}

func parseReplicas(files []file) (all []*replica, err error) {
	for _, f := range files {
		r := new(replica)
		if err := json.Unmarshal(f.data, r); err != nil || r.Layout == nil {
			return nil, fmt.Errorf("the entry %s of the pipeline %s is damaged", f.name, f.pipeline)
		}
		all = append(all, r)
	}
	return all, nil
}

func readReplicas(ctx context.Context, l ledger) ([]*replica, error) {
	files, err := l.read(ctx, replicaPrefix)
	if err != nil {
		return nil, err
	}
	return parseReplicas(files)
}

// readOtherReplicas returns those that other pipelines have in a table.
func readOtherReplicas(ctx context.Context, l ledger, name Name) ([]*replica, error) {
	files, err := l.readOthers(ctx, name.entryPrefix())
	if err != nil {
		return nil, err
	}
	all, err := parseReplicas(files)
	for i, r := range all {
		r.pipeline = files[i].pipeline
	}
	return all, err
}

func activeOnes(all []*replica) []*replica {
	return slices.DeleteFunc(slices.Clone(all), func(r *replica) bool { return r.IsRetired })
}

// presentColumns has the destination's names of the columns that any of the replicas' sources has.
func presentColumns(all []*replica) map[string]bool {
	names := map[string]bool{}
	for _, r := range all {
		for _, column := range r.Columns {
			names[column.Name] = names[column.Name] || !column.IsKept
		}
	}
	return names
}

func latestGeneration(all []*replica) (latest int) {
	for _, r := range all {
		latest = max(latest, r.Generation)
	}
	return latest
}

// isOutlived reports whether a user has dropped the table, and another shard has made it again.
func (r *replica) isOutlived(shards []*replica) bool {
	return r.isMerged() && r.Generation < latestGeneration(shards)
}
