package jdbc

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// parameters are those of a URL, in their order. Their names match in any letter case, since drivers differ in that.
type parameters struct {
	scheme string
	// isJDBC says that the URL began with jdbc:, so that the driver's meanings hold where they differ from ours.
	isJDBC bool
	list   []parameter
	// err is the first value that could not be read.
	err error
}

type parameter struct {
	name, value string
	// written is the parameter as it stands in the URL.
	written string
}

var errMalformed = errors.New("write the parameters of the URL as name=value&name=value, and percent-encode %")

func readParameters(u *url.URL, isJDBC bool) (*parameters, error) {
	p := &parameters{scheme: u.Scheme, isJDBC: isJDBC}
	unescape := url.PathUnescape
	if isJDBC && u.Scheme != "mariadb" {
		unescape = url.QueryUnescape // these drivers read + as a space
	}
	for written := range strings.SplitSeq(u.RawQuery, "&") {
		if written == "" {
			continue
		}
		if written == "ssl" {
			written = "ssl=true"
		}
		// A word with no value may be the rest of a password, so it is not named.
		name, escaped, hasValue := strings.Cut(written, "=")
		value, err := unescape(escaped)
		if err != nil || !hasValue {
			return nil, errMalformed
		}
		p.list = append(p.list, parameter{name, value, written})
	}
	return p, nil
}

func (p *parameters) failf(format string, arguments ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, arguments...)
	}
}

// get returns the last value of a parameter, or "".
func (p *parameters) get(name string) (value string) {
	for _, each := range p.list {
		if strings.EqualFold(each.name, name) {
			value = each.value
		}
	}
	return value
}

// drop removes the parameters of the given names, and returns how they were spelled.
func (p *parameters) drop(names string) (dropped []string) {
	wanted := strings.Fields(strings.ToLower(names))
	p.list = slices.DeleteFunc(p.list, func(each parameter) bool {
		isWanted := slices.Contains(wanted, strings.ToLower(each.name))
		if isWanted {
			dropped = append(dropped, each.name)
		}
		return isWanted
	})
	return dropped
}

// take is get and drop.
func (p *parameters) take(name string) string {
	value := p.get(name)
	for _, each := range p.list {
		if strings.EqualFold(each.name, name) && each.value != value {
			p.failf("the URL gives the parameter %s twice, with different values", name)
		}
	}
	p.drop(name)
	return value
}

// takeBool tells a parameter that is false from one that is not given.
func (p *parameters) takeBool(name string) (isTrue, isFalse bool) {
	switch strings.ToLower(p.take(name)) {
	case "true", "yes", "1":
		return true, false
	case "false", "no", "0":
		return false, true
	case "":
	default:
		p.failf("%s in the URL must be true or false", name)
	}
	return false, false
}

// set adds one of our parameters, unless the value is empty.
func (p *parameters) set(name, value string) {
	if value == "" {
		return
	}
	if given := p.take(name); given != "" && given != value {
		p.failf("the URL gives %s twice, under two names; remove one", name)
	}
	// A space must not become +, which libpq reads as itself.
	escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	p.list = append(p.list, parameter{name, value, name + "=" + escaped})
}

// rename gives a parameter our name.
func (p *parameters) rename(theirs, ours string) { p.set(ours, p.take(theirs)) }

// allowOnly drops a parameter that asks for nothing but what holds anyway, and refuses its other values.
func (p *parameters) allowOnly(name, fix string, values ...string) {
	value := strings.ToLower(p.take(name))
	if value != "" && !slices.Contains(values, value) {
		p.failf("%s in the URL asks for what is not supported; %s", name, fix)
	}
}

func (p *parameters) encode() string {
	var all []string
	for _, each := range p.list {
		all = append(all, each.written)
	}
	return strings.Join(all, "&")
}
