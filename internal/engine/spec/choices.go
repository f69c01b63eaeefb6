package spec

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/source"
)

// Until says when a run ends.
type Until string

// NewOutputs is what to do with an output that the state does not know.
type NewOutputs string

// Binary is how bytes are written as text.
type Binary string

// ZeroDates is what becomes of a date such as 0000-00-00.
type ZeroDates string

// Deletes is what a table of a destination does with a deleted row.
type Deletes string

// MergeKeys says whether the shards of a merge may have a key in common.
type MergeKeys string

// The values of those types.
const (
	UntilStopped  Until = "stopped"
	UntilCaughtUp Until = "caught-up"

	RefuseNewOutputs NewOutputs = "refuse"
	GiveOnlyChanges  NewOutputs = "changes"

	Base64 Binary = "base64"
	Hex    Binary = "hex"

	RawZeroDates  ZeroDates = "raw"
	NullZeroDates ZeroDates = "null"

	RemoveDeleted Deletes = "remove"
	KeepDeleted   Deletes = "keep"

	KeysPerShard MergeKeys = "per-shard"
	UniqueKeys   MergeKeys = "unique"
)

// The choices of --until, --new-outputs, --binary, --zero-dates, --deletes and --merge-keys.
var (
	UntilChoices      = choice.Set[Until]{UntilStopped, UntilCaughtUp}
	NewOutputsChoices = choice.Set[NewOutputs]{RefuseNewOutputs, GiveOnlyChanges}
	BinaryChoices     = choice.Set[Binary]{Base64, Hex}
	ZeroDatesChoices  = choice.Set[ZeroDates]{RawZeroDates, NullZeroDates}
	DeletesChoices    = choice.Set[Deletes]{RemoveDeleted, KeepDeleted}
	MergeKeysChoices  = choice.Set[MergeKeys]{KeysPerShard, UniqueKeys}
)

// choices is the fields of a Config that take one of a few words.
type choices struct {
	until       Until
	unlogged    source.Policy[source.Unlogged]
	rewrites    source.Policy[source.Rewrites]
	newOutputs  NewOutputs
	format      format.Name
	decimals    decimal.Form
	truncates   format.Truncates
	binary      Binary
	zeroDates   ZeroDates
	deletes     Deletes
	compression compression.Codec
}

func parseChoices(c Config) (chosen choices, err error) {
	if chosen.until, err = UntilChoices.Parse("--until", c.Until); err != nil {
		return chosen, err
	}
	unlogged, rewrites, err := policyRules(c)
	if err != nil {
		return chosen, err
	}
	if chosen.unlogged, err = source.ParsePolicy("--unlogged-changes", unlogged, source.UnloggedPolicies); err != nil {
		return chosen, err
	}
	if chosen.rewrites, err = source.ParsePolicy("--rewrites", rewrites, source.RewritePolicies); err != nil {
		return chosen, err
	}
	if chosen.zeroDates, err = ZeroDatesChoices.Parse("--zero-dates", c.ZeroDates); err != nil {
		return chosen, err
	}
	if chosen.newOutputs, err = NewOutputsChoices.Parse("--new-outputs", c.NewOutputs); err != nil {
		return chosen, err
	}
	if chosen.format, err = parseFormat("--format", c.Format); err != nil {
		return chosen, err
	}
	if chosen.decimals, err = decimal.Forms.Parse("--decimals", c.Decimals); err != nil {
		return chosen, err
	}
	if chosen.truncates, err = format.TruncatePolicies.Parse("--truncates", c.Truncates); err != nil {
		return chosen, err
	}
	if chosen.deletes, err = DeletesChoices.Parse("--deletes", c.Deletes); err != nil {
		return chosen, err
	}
	if c.Compression != "" { // each format has its own default
		if chosen.compression, err = compression.Codecs.Parse("--compression", c.Compression); err != nil {
			return chosen, err
		}
	}
	chosen.binary, err = BinaryChoices.Parse("--binary", c.Binary)
	return chosen, err
}

const mostParallelism = 64

// withDefaults fills in the fields that are no choices, and checks the numbers.
func withDefaults(c Config) (Config, error) {
	c.Start = cmp.Or(c.Start, string(source.StartInitial))
	c.Parallelism = cmp.Or(c.Parallelism, 4)
	c.Timeout = cmp.Or(c.Timeout, 30*time.Second)
	c.FileSize = cmp.Or(c.FileSize, 128<<20)
	c.FileAge = cmp.Or(c.FileAge, time.Minute)
	c.KeepSnapshots = cmp.Or(c.KeepSnapshots, 2*time.Hour)
	c.Log = cmp.Or(c.Log, slog.Default())
	if c.Stdout == nil {
		c.Stdout = os.Stdout
	}
	if len(c.To) == 0 {
		c.To = []string{"-"}
	}
	switch {
	case c.Parallelism < 1 || c.Parallelism > mostParallelism:
		return c, fmt.Errorf("--parallelism %d: use 1 to %d", c.Parallelism, mostParallelism)
	case c.Timeout < 100*time.Millisecond:
		return c, fmt.Errorf("--timeout %s: use at least 100ms", c.Timeout)
	case c.FileSize < 0 || c.FileAge < 0:
		return c, errors.New("--file-size and --file-age cannot be negative")
	case c.KeepSnapshots < 0:
		return c, errors.New("--keep-snapshots cannot be negative")
	case c.CommitEvery != 0 && c.CommitEvery < time.Millisecond:
		return c, fmt.Errorf("--commit-every %s: use at least 1ms", c.CommitEvery)
	}
	return c, nil
}
