// Package jdbc turns the URL of a Java driver into one of ours.
//
// Each parameter that it knows is translated, dropped, or refused with the reason. None that asks for security is
// dropped. The others stay as they are, for the reader of that kind of URL to judge.
package jdbc

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/serverurl"
)

// driver is what is known of one kind of URL. Lists of names have spaces between them.
type driver struct {
	// translate replaces the parameters that have an equal of ours. It may be nil.
	translate func(*parameters)
	// needless have no bearing on the result.
	needless string
	// ignored have one in Java, so the user is told what holds here. refused stop the run.
	ignored, refused []advice
}

type advice struct{ names, text string }

var drivers = map[string]driver{
	"mysql":      mysql,
	"mariadb":    mysql,
	"postgres":   postgres,
	"postgresql": postgres,
	"clickhouse": clickHouse,
	"oracle":     {},
}

// prefixed are the beginnings of JDBC URLs that have the form and the defaults of ours.
var prefixed = []string{"jdbc:mysql://", "jdbc:mariadb://", "jdbc:postgresql://"}

// TrimPrefix takes jdbc: from the URL of MySQL, MariaDB or PostgreSQL.
func TrimPrefix(text string) string {
	begins := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(text), prefix) }
	if slices.ContainsFunc(prefixed, begins) {
		return text[len("jdbc:"):]
	}
	return text
}

var afterSemicolon = regexp.MustCompile(`(?i);\s*(password|pwd)=`)

// Translate returns a database's URL in our own form. It leaves a text that is no such URL for the caller to refuse.
// Its errors and its log never show a value.
func Translate(text string, log *slog.Logger) (string, error) {
	trimmed := TrimPrefix(text)
	// The password would be taken for a part of a name, which errors show.
	if afterSemicolon.MatchString(trimmed) {
		return "", errors.New("the URL has a ; before its password; write its parameters as ?name=value&name=value")
	}
	u, ok := serverurl.Parse(trimmed, "")
	if !ok || u.RawQuery == "" {
		return trimmed, nil
	}
	d, known := drivers[u.Scheme]
	if !known {
		return trimmed, nil
	}
	p, err := readParameters(u, trimmed != text)
	if err != nil {
		return "", err
	}
	p.moveLogin(u)
	if d.translate != nil {
		d.translate(p)
	}
	if p.err != nil {
		return "", p.err
	}
	if err := d.dropOthers(p, log); err != nil {
		return "", err
	}
	u.RawQuery = p.encode()
	return u.String(), nil
}

func (d driver) dropOthers(p *parameters, log *slog.Logger) error {
	for _, refusal := range d.refused {
		if names := p.drop(refusal.names); names != nil {
			return fmt.Errorf("the URL has the parameter %s, %s", names[0], refusal.text)
		}
	}
	for _, note := range d.ignored {
		for _, name := range p.drop(note.names) {
			log.Warn("a parameter of the URL has no effect: "+note.text, "parameter", name)
		}
	}
	if names := p.drop(d.needless); names != nil {
		log.Info("these parameters of the URL are not needed", "parameters", strings.Join(names, ", "))
	}
	return nil
}

// moveLogin lets user and password win over those before the host, as libpq does.
func (p *parameters) moveLogin(u *url.URL) {
	user, password := p.take("user"), p.take("password")
	if user == "" && password == "" {
		return
	}
	if user == "" {
		user = u.User.Username()
	}
	if password == "" {
		password, _ = u.User.Password()
	}
	u.User = url.User(user)
	if password != "" {
		u.User = url.UserPassword(user, password)
	}
}

const (
	timeoutAdvice = "--timeout says how long a server may be silent"
	onlyJava      = "which only Java can use; "
)
