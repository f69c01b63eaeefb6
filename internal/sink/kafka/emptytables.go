package kafka

import "github.com/plainrow/plainrow/change"

// Place implements sink.Placer. The topic gets its owner with its first record.
func (w *Writer) Place(layout *change.Table) {
	// A table may get its key in a second statement, and only then can its topic be compacted.
	if len(layout.Key) == 0 && w.destination.url.NewTopic.Settings.Compacts() {
		return
	}
	name := w.destination.Topic(layout)
	if w.placed[name] {
		return
	}
	w.placed[name] = true
	if err := w.producer.MakeTopic(name, w.destination.newTopic(layout)); err != nil {
		w.log.Warn("a table's topic cannot be made yet", "table", layout.String(), "cause", err)
	}
}
