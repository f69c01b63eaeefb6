package postgres

// server is a pipeline's view of the server, as runs and inspections share it.
// Its parts ask on the control connection, about the slot and the publication that the position names.
type server struct {
	at          *position
	timeout     *streamTimeout
	control     *control
	slot        *slot
	publication *publication
	selection   *selection
	history     *history
}

// newServer has no connection and an empty position.
func newServer(d *dialer, config *Config) *server {
	options := d.options
	s := &server{
		at:      new(position),
		timeout: &streamTimeout{usual: options.Timeout, current: options.Timeout},
		control: &control{dialer: d},
	}
	s.slot = &slot{at: s.at, control: s.control, options: options, timeout: s.timeout}
	s.publication = &publication{
		at: s.at, control: s.control, options: options, setsIdentities: config.SetReplicaIdentity,
	}
	s.selection = &selection{
		options: options, control: s.control, publication: s.publication, rereads: !config.NoReread,
	}
	s.history = &history{at: s.at, control: s.control, slot: s.slot, options: options}
	return s
}
