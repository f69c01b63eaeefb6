//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/format"
)

func (d *database) plainrow(flags ...string) *exec.Cmd {
	return exec.Command(d.binary, append([]string{"run", d.url()}, flags...)...)
}

// primed stores a position before the workload, and returns what measures the run from there.
func (d *database) primed(flags ...string) func() sample {
	flags = append(flags, "--until", "caught-up", "--start", "latest")
	output(d.plainrow(flags...))
	return func() sample {
		defer d.dropPipeline(flags...)
		return timed(d.plainrow(flags...))
	}
}

func (d *database) dropPipeline(flags ...string) {
	output(exec.Command(d.binary, append([]string{"drop", d.url()}, flags...)...))
}

func (d *database) newFolder() string { return filepath.Join(d.folder, d.newName()) }

func (d *database) follows(work string, events int) contender {
	return contender{work: work, tool: "plainrow", events: events, prepare: func() func() sample {
		return d.primed("--state", d.newFolder())
	}}
}

func (d *database) snapshots(work string, events int) contender {
	return contender{work: work, tool: "plainrow", events: events, prepare: func() func() sample {
		return func() sample { return timed(d.plainrow("--start", "snapshot")) }
	}}
}

func (d *database) toDirectory(work string, name format.Name, events int) contender {
	tool := fmt.Sprintf("plainrow, %s files", name)
	return contender{work: work, tool: tool, events: events, prepare: func() func() sample {
		folder := d.newFolder()
		run := d.primed("--to", string(name)+"="+folder)
		return func() sample {
			s := run()
			for _, path := range get(filepath.Glob(filepath.Join(folder, "*", "part-*"))) {
				data := get(os.ReadFile(path))
				s.events += countRecords(filepath.Ext(path), data)
				s.bytes += len(data)
			}
			must(os.RemoveAll(folder))
			return s
		}
	}}
}

func countRecords(extension string, data []byte) (count int) {
	switch extension {
	case ".jsonl":
		return bytes.Count(data, []byte("\n"))
	case ".csv":
		return bytes.Count(data, []byte("\r\n")) - 1
	case ".parquet":
		return int(get(parquet.OpenFile(bytes.NewReader(data), int64(len(data)))).NumRows())
	case ".pb":
		for ; len(data) > 0; count++ {
			size, n := binary.Uvarint(data)
			data = data[n+int(size):]
		}
	case ".avro": // the header and every block end in the same 16 bytes, and a block begins with its count
		for _, block := range bytes.Split(data, data[len(data)-16:])[1:] {
			records, _ := binary.Varint(block)
			count += int(records)
		}
	}
	return count
}

func (d *database) toKafka(work string, events int) contender {
	return contender{work: work, tool: "plainrow, to Kafka", events: events, prepare: func() func() sample {
		name := d.newName()
		run := d.primed("--name", name, "--to", d.kafka().URL()+"?topic={name}&partitions=1")
		return func() sample {
			s := run()
			consumer := d.consumer(name)
			defer consumer.Close()
			end := get(kadm.NewClient(consumer).ListEndOffsets(context.Background(), name))[name][0].Offset
			for next := int64(0); next < end; {
				fetches := consumer.PollFetches(context.Background())
				must(fetches.Err())
				for r := range fetches.RecordsAll() {
					next = r.Offset + 1
					if !r.Attrs.IsControl() {
						s.events++
						s.bytes += len(r.Key) + len(r.Value)
					}
				}
			}
			get(kadm.NewClient(consumer).DeleteTopic(context.Background(), name))
			return s
		}
	}}
}

func (d *database) consumer(topic string) *kgo.Client {
	return get(kgo.NewClient(
		kgo.SeedBrokers(d.kafka().Address),
		kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords()))
}

// saved returns what writes the start of the backlog to a file, once.
func (d *database) saved(start string, events int, flags ...string) func() string {
	return sync.OnceValue(func() string {
		path := d.newFolder()
		command := d.plainrow(append(flags, "--start", "position:"+start, "--until", "caught-up")...)
		head := exec.Command("head", "-n", strconv.Itoa(events))
		lines, file := widePipe(command), get(os.Create(path))
		head.Stdin, head.Stdout = lines, file
		must(errors.Join(head.Run(), file.Close(), lines.Close(), command.Wait()))
		return path
	})
}

// onSavedEvents are the cases that read the backlog from files: convert, and Flink as a consumer.
func (d *database) onSavedEvents(events int) []contender {
	start := get(d.server.Position())
	convert := func(work string, events int, file func() string) contender {
		return contender{work: work, tool: "plainrow", events: events, prepare: func() func() sample {
			return func() sample { return timed(exec.Command(d.binary, "convert", file())) }
		}}
	}
	flat := d.saved(start, events/2)
	envelope := d.saved(start, events/2, "--format", "debezium")
	precise := []string{"--format", "debezium", "--decimals", "precise"}
	return append(d.downstream(events/2, flat, envelope),
		convert("convert, no schemas", events, d.saved(start, events, precise...)),
		convert("convert, with schemas", events/4, d.saved(start, events/4, append(precise, "--include-schema")...)))
}
