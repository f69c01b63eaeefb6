package oracle

import (
	"log/slog"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

func failure(subject, message, fix string) source.Finding {
	return source.Finding{Severity: source.Failure, Subject: subject, Message: message, Fix: fix}
}

func warning(subject, message, fix string) source.Finding {
	return source.Finding{Severity: source.Warning, Subject: subject, Message: message, Fix: fix}
}

func fine(subject, message string) source.Finding {
	return source.Finding{Severity: source.Fine, Subject: subject, Message: message}
}

// refusal is the findings that stop a run, or hold a table back.
type refusal []source.Finding

func (r refusal) Error() string {
	var lines []string
	for _, f := range r {
		line := f.Subject + ": " + f.Message
		if f.Fix != "" {
			line += "; fix: " + f.Fix
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// failuresOf returns nil if there are none.
func failuresOf(findings []source.Finding) (failures refusal) {
	for _, f := range findings {
		if f.Fails() {
			failures = append(failures, f)
		}
	}
	return failures
}

func logWarnings(log *slog.Logger, findings []source.Finding) {
	for _, f := range findings {
		if f.Severity == source.Warning {
			log.Warn(f.Subject+": "+f.Message, "fix", f.Fix)
		}
	}
}

func grant(what, user string) string {
	statement := "GRANT " + what + " TO " + wire.Identifier(user)
	if strings.HasPrefix(user, "C##") && !strings.Contains(what, `"`) {
		statement += " CONTAINER=ALL"
	}
	return statement + ";"
}
