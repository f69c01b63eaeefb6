package kafka

import "github.com/plainrow/plainrow/internal/external/kafka"

// ID is what the state knows this output by, whichever address leads to its cluster.
func (s *Sink) ID(cluster *kafka.Cluster) string {
	return "kafka " + cluster.ID + " " + s.Destination.Template
}
