package gtid

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Parse reads a set as the server prints it.
func Parse(text string, mariaDB bool) (*Set, error) {
	s := &Set{}
	parse := s.parseMySQL
	if mariaDB {
		parse = s.parseMariaDB
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		if err := parse(strings.TrimSpace(part)); err != nil {
			return nil, fmt.Errorf("GTID %q: %w", part, err)
		}
	}
	return s, nil
}

var mariaDBForm = regexp.MustCompile(`^\d+-\d+-\d+$`)

// parseMariaDB reads domain-server-number. A list may have one for each server of a domain, and the highest counts.
func (s *Set) parseMariaDB(text string) error {
	if !mariaDBForm.MatchString(text) {
		return errors.New("it is not of the form domain-server-number")
	}
	id := ID{MariaDB: true}
	if _, err := fmt.Sscanf(text, "%d-%d-%d", &id.Domain, &id.Server, &id.Number); err != nil {
		return err
	}
	if id.Number >= s.latest[id.Domain].Number {
		s.Add(id)
	}
	return nil
}

var validTag = regexp.MustCompile(`^[a-zA-Z_]\w{0,31}$`)

// parseMySQL reads a source with its intervals, as in uuid:1-5:7:tag:1-2. A tag holds for the intervals after it.
func (s *Set) parseMySQL(text string) error {
	fields := strings.Split(text, ":")
	source, err := uuid.Parse(fields[0])
	if err != nil {
		return err
	}
	key := series{source: source}
	endsInInterval := false
	for _, field := range fields[1:] {
		if validTag.MatchString(field) {
			key.tag = strings.ToLower(field)
			endsInInterval = false
			continue
		}
		numbers, err := parseInterval(field)
		if err != nil {
			return err
		}
		s.add(key, numbers)
		endsInInterval = true
	}
	if !endsInInterval {
		return errors.New("it lacks an interval")
	}
	return nil
}

func parseInterval(text string) (interval, error) {
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := strconv.ParseUint(firstText, 10, 64)
	last, lastErr := strconv.ParseUint(lastText, 10, 64)
	numbers := interval{first, last}
	if firstErr != nil || lastErr != nil || !numbers.valid() {
		return numbers, fmt.Errorf("%q is no interval", text)
	}
	return numbers, nil
}

func (i interval) valid() bool {
	const highest = 1<<63 - 1
	return i.first >= 1 && i.first <= i.last && i.last <= highest
}

// String spells the set as the server does, without its line breaks. States hold this text.
func (s *Set) String() string {
	var text []byte
	for _, domain := range slices.Sorted(maps.Keys(s.latest)) {
		text = appendPart(text, s.latest[domain].String())
	}
	sorted := s.sortedSeries()
	for i, key := range sorted {
		if i == 0 || sorted[i-1].source != key.source {
			text = appendPart(text, key.source.String())
		}
		if key.tag != "" {
			text = append(append(text, ':'), key.tag...)
		}
		for _, numbers := range s.intervals[key] {
			text = strconv.AppendUint(append(text, ':'), numbers.first, 10)
			if numbers.last > numbers.first {
				text = strconv.AppendUint(append(text, '-'), numbers.last, 10)
			}
		}
	}
	return string(text)
}

func appendPart(text []byte, part string) []byte {
	if len(text) > 0 {
		text = append(text, ',')
	}
	return append(text, part...)
}
