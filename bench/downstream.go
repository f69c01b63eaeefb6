//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// shape is one way for Flink to read the saved events.
type shape struct {
	name, columns, format string
	// row selects the channel, the amount, the quantity and whether it is paid.
	row  string
	file func() string
}

// downstream has Flink sum the same column in three shapes of the same events. All must give one answer.
func (d *database) downstream(events int, flat, envelope func() string) (contenders []contender) {
	const columns = "channel STRING, amount DECIMAL(12, 2), quantity INT, is_paid "
	shapes := []shape{{
		name: "flat records", file: flat, format: "json", columns: columns + "BOOLEAN",
		row: "channel, amount, quantity, is_paid",
	}, {
		name: "the envelope", file: envelope, format: "json", columns: "`after` ROW<" + columns + "INT>",
		row: "`after`.channel, `after`.amount, `after`.quantity, `after`.is_paid = 1",
	}, {
		name: "the envelope with JSON_VALUE", file: envelope, format: "raw", columns: "line STRING",
		row: "JSON_VALUE(line, '$.after.channel'), CAST(JSON_VALUE(line, '$.after.amount') AS DECIMAL(12, 2)), " +
			"CAST(JSON_VALUE(line, '$.after.quantity') AS INT), JSON_VALUE(line, '$.after.is_paid') = '1'",
	}}
	var agreed string
	for _, c := range shapes {
		peer := &jvm{project: "flink"}
		run := func() sample {
			s, answer := c.query(peer)
			if agreed != "" && answer != agreed {
				must(fmt.Errorf("over %s, Flink answers %s and not %s", c.name, answer, agreed))
			}
			agreed = answer
			get(fmt.Sscan(answer, &s.events))
			return s
		}
		prepare := func() func() sample { return run }
		contenders = append(contenders, contender{"Flink query", "over " + c.name, events, prepare, peer.close})
	}
	return contenders
}

// query returns Flink's answer, which begins with the count of records.
func (c shape) query(peer *jvm) (s sample, answer string) {
	table := fmt.Sprintf("CREATE TABLE t (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = '%s')",
		c.columns, c.file(), c.format)
	query := "SELECT COUNT(*), SUM(amount * quantity) FILTER (WHERE paid AND channel = 'web') " +
		"FROM (SELECT " + c.row + " FROM t) AS r (channel, amount, quantity, paid)"
	peer.start("table="+table, "query="+query)
	pid := peer.Process.Pid
	began, cpu := time.Now(), cpuOf(pid)
	answer = strings.TrimSpace(string(peer.read()))
	s = sample{seconds: time.Since(began).Seconds(), cpu: cpuOf(pid) - cpu, peak: peakOf(pid), bytes: len(answer)}
	peer.stop()
	return s, answer
}
