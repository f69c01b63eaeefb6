package plainrow

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/source"
)

// kafkaWriter is an output as the owners of its cluster's topics know it.
func (r *prepared) kafkaWriter(sink *kafkasink.Sink) kafka.Writer {
	w := kafka.Writer{Name: r.config.Name, Shared: sink.Destination.Shared}
	if sink.InGroup {
		group := r.config.topics.Group
		w.Pipeline, w.HasRun = group.Pipeline(), group.HasRun // a group does not remember its outputs
		return w
	}
	w.Pipeline, w.Template = r.pipeline.State.Pipeline, sink.Destination.Template
	id := sink.ID(sink.Producer.Cluster)
	w.HasRun = slices.ContainsFunc(r.pipeline.State.Outputs, func(o state.Output) bool { return o.ID == id })
	return w
}

// enrollKafka readies the outputs to claim topics, and fails for what can be known before any record.
func (r *prepared) enrollKafka(ctx context.Context) error {
	anyNew := false
	for _, sink := range r.kafkaSinks() {
		sink.InGroup = r.config.topics != nil && r.config.topics.Group != nil
		sink.Owners, sink.Writer = sink.Producer.Owners(), r.kafkaWriter(sink)
		if err := sink.Owners.Enroll(sink.Writer); err != nil {
			return err
		}
		// Readers wait at a hanging transaction even if this run has nothing for that topic.
		own, err := sink.Owners.TopicsOf(sink.Writer.Pipeline)
		if err != nil {
			return err
		}
		if err := sink.Producer.RefuseHanging(own); err != nil {
			return err
		}
		anyNew = anyNew || !sink.Writer.HasRun
	}
	if !anyNew || r.config.Source == "" {
		return nil
	}
	return r.requireOwnTopics(ctx)
}

// requireOwnTopics keeps a new output from writing some tables before it meets another pipeline's topic.
func (r *prepared) requireOwnTopics(ctx context.Context) error {
	options := r.options
	options.Pipeline = r.pipeline.State.Pipeline
	options.Log = slog.New(slog.DiscardHandler)
	database := r.kind.open(ctx, options).(source.Database)
	defer database.Close()
	tables, err := database.Tables(ctx)
	if err != nil {
		return nil // the run knows better what to say, and still claims each topic
	}
	for _, sink := range r.kafkaSinks() {
		refusals, err := sink.Owners.Check(sink.Writer, r.topicNames(sink, tables))
		if err != nil {
			return err
		}
		if len(refusals) > 0 {
			return refusals[0]
		}
	}
	return nil
}

func (r *prepared) topicNames(sink *kafkasink.Sink, tables []*change.Table) (names []string) {
	for _, table := range tables {
		names = append(names, sink.Destination.Topic(r.config.Name, table))
	}
	writesEvents := func(o output) bool { return o.kafka == sink && o.format == "debezium" }
	if r.config.IncludeSchemaChanges && slices.ContainsFunc(r.outputs, writesEvents) {
		names = append(names, kafka.DefinitionsTopic(r.config.Name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkTopics judges the user's rights and the owners of the tables' topics. It follows checkOutputs.
func (r *prepared) checkTopics(tables []*change.Table) (findings []source.Finding) {
	const mostShown = 10
	sinks := r.kafkaSinks()
	for _, sink := range sinks {
		if sink.Producer == nil {
			return nil // checkOutputs has said why
		}
		refusals, err := r.refusedRights(sink, sink.Producer.ID == sinks[0].Producer.ID, tables)
		if err == nil && refusals == nil {
			refusals, err = sink.Producer.Owners().Check(r.kafkaWriter(sink), r.topicNames(sink, tables))
		}
		if err == nil && refusals == nil {
			err = sink.Producer.CheckTopics(r.topicNames(sink, tables))
		}
		if more := len(refusals) - mostShown; more > 0 {
			refusals = append(refusals[:mostShown], fmt.Errorf("%d more topics cannot be written", more))
		}
		for _, refusal := range refusals {
			findings = append(findings, source.Judge("topics", "", refusal))
		}
		if err != nil || refusals == nil {
			findings = append(findings, source.Judge("topics", fmt.Sprint("those of ", sink, " can be written"), err))
		}
	}
	return findings
}

func (r *prepared) refusedRights(sink *kafkasink.Sink, holdsState bool, tables []*change.Table) ([]error, error) {
	cluster, to := sink.Producer.Cluster, sink.Destination
	id, ledgers := r.transactionalID(), []string{kafka.OwnersTopic}
	if holdsState {
		id = kafka.StateTopic(r.config.Name)
		ledgers = append(ledgers, id)
	}
	refusals, err := cluster.CheckLedgers(ledgers)
	if err != nil {
		return nil, err
	}
	if err := cluster.CheckTransactionalID(id); err != nil {
		refusals = append(refusals, err)
	}
	more, err := cluster.CheckOutput(r.topicNames(sink, tables), to.Partitions, to.Replicas)
	return append(refusals, more...), err
}
