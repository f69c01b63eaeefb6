package sink

import (
	"context"
	"encoding/json"
	"io"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// StateHolder is a Destination that can keep the state, and commit it together with its rows.
// The first one among a pipeline's outputs does.
type StateHolder interface {
	Destination
	// System names the kind of server in messages, such as Kafka.
	System() string
	Home(ctx context.Context, session *Session) (state.Home, error)
}

// Local is a Destination in a directory, where the state can stay if no output holds it.
type Local interface {
	Directory() string
}

// Filer is a Destination with a folder of files for each table.
type Filer interface {
	// Folder is a path, or else a URL.
	Folder(table *change.Table) string
}

// Browser is a Filer that is no directory, and shows its files as one would.
type Browser interface {
	// Browse changes nothing. Its result lasts as long as the session.
	Browse(ctx context.Context, session *Session, shareOf ShareOf) (func(*change.Table) Files, error)
}

// ShareOf returns what an output's Prepare gave for the newest stored checkpoint.
type ShareOf func(ctx context.Context, id string) (json.RawMessage, error)

// Files are those of one table's folder. The name of one that is not yet visible begins with a dot.
type Files interface {
	Names(ctx context.Context) ([]string, error)
	// Open fails with fs.ErrNotExist if there is no such file.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	String() string
}

// Inspector is a Connection that can tell beforehand why tables could not be written.
type Inspector interface {
	// Inspect changes nothing. subject says what the tables land in, such as "topics".
	Inspect(run *Run) (subject string, refusals []error)
}

// Auditor is a Connection that can tell whether the output is still as earlier runs left it.
type Auditor interface {
	// Audit changes nothing. It is only about the captured tables, unless captured is nil, as it is for a source
	// that cannot list them. A Writer that is opened afterwards takes the output as the last Audit found it.
	Audit(made *decisions.Store, captured map[string]pattern.Name) ([]settings.Difference, error)
}

// Keeper is a Connection whose output may keep rows through a Truncate.
type Keeper interface {
	// RequireNothingKept fails if it would keep rows of one of the tables. It changes nothing.
	RequireNothingKept(tables []pattern.Name) error
}

// Recorder is a Writer that notes what a later Audit needs.
type Recorder interface {
	// Record is called just before the decisions are stored with a new position.
	Record(made *decisions.Store)
}

// Pacer is a Writer that loads while the pipeline reads on.
type Pacer interface {
	// IsBehind reports whether a commit would only wait for rows that are yet to be loaded. The pipeline then reads
	// on, since a longer batch collapses better, and asks again within milliseconds. It is false for a long batch.
	IsBehind(ctx context.Context) (bool, error)
}

// Placer is a Writer that makes a table's place before the table has a row, so that readers can wait there.
type Placer interface {
	// Place may be given a table again. It never fails, since the table may stay empty.
	// Only the name and the key of a layout hold for its rows.
	Place(layout *change.Table)
}

// Marker is a Writer whose output counts its commits, so that a later run can tell whether the output or the state
// was restored without the other.
type Marker interface {
	// Mark is called after Prepare. The state keeps it for Run.State.
	Mark() int64
}

// Alterer is a Writer whose output holds tables. It is told of their schema changes, as they are after masks
// and queries, and in their place among the payloads:
//
//   - A table is made, or altered, just before the first row of a layout that differs from the one it holds.
//     So a Truncate may come for a table that it does not hold. If its Destination needs Layouts, it is also told
//     of a layout that no row follows.
//   - A drop follows the table's Truncate. A table that is made again at once may show as just that Truncate
//     and a new layout. A query that keeps history leaves the Truncate out, so a table with rows must be kept.
//   - Events without a schema seem to lose a column whenever a row lacks it, until their table is marked as one that
//     Varies. So where Run.Tables gives none, the values of a column that After lacks must be kept.
//   - A table that Varies only ever gains columns, from then on. After has all that it held and all that the new
//     layout has, by name, and allows NULL in all but the key. A column keeps the type that it had first. Rows keep
//     their own layouts, so Write must fail for a value that its column cannot hold.
type Alterer interface {
	// Layout returns the After of the last Alter of a table, as of the restored checkpoint and this run since.
	// It returns nil for a table that the output does not hold. The name is that of change.Table.String.
	// The layout must come back exactly, so store it with the rows, or in the share that Prepare returns.
	Layout(table string) *change.Table
	// Alter may be called again with the same change after a crash.
	Alter(ctx context.Context, alteration change.SchemaChange) error
}

// Announcement is a schema change with a list of what it changes.
type Announcement = format.Announcement

// Rename is part of an Announcement.
type Rename = format.Rename

// Announcer is an Encoding that may be able to write schema changes as records.
type Announcer interface {
	// Announce is called in the order of the changes, after Bind. Its result is given one Define, with no row.
	Announce(Announcement) (Encoder, error)
}
