package testenv

import (
	"fmt"
	"net/http"
	"strings"
)

// CreateWarehouse adds a table bucket, for a test that cannot choose its namespaces.
func (s *Seaweed) CreateWarehouse(name string) error {
	master := fmt.Sprintf("-master=127.0.0.1:%s.%s", s.ports["master.port"], s.ports["master.port.grpc"])
	filer := fmt.Sprintf("-filer=127.0.0.1:%s.%s", s.ports["filer.port"], s.ports["filer.port.grpc"])
	shell := s.command("shell", master, filer)
	shell.Stdin = strings.NewReader("s3tables.bucket -create -name " + name + " -account 000000000000\n")
	if err := run(shell); err != nil {
		return err
	}
	if !s.answers(http.MethodHead, s.Endpoint()+"/"+name, "") {
		return fmt.Errorf("SeaweedFS did not make the table bucket %s", name)
	}
	return nil
}
