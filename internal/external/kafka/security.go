package kafka

// Security is what another kind of client must be told besides the login. mechanism is empty without SASL.
func (a Address) Security() (encrypted bool, mechanism string) {
	if logins := *a.logins; len(logins) > 0 {
		mechanism = logins[0].Name()
	}
	return a.tls != nil, mechanism
}
