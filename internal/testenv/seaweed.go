package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// What every Seaweed has.
const (
	SeaweedKeyID  = "plainrow-test"
	SeaweedSecret = "s3cret-key"
	SeaweedRegion = "us-east-1"
	// SeaweedBucket is an ordinary bucket. Tests keep apart by their prefixes.
	SeaweedBucket = "files"
	// SeaweedWarehouse is the table bucket, which holds the catalog's tables. Tests keep apart by their namespaces.
	SeaweedWarehouse = "warehouse"
)

// seaweedListeners are the flags of all the ports on which the server listens.
var seaweedListeners = []string{
	"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
	"s3.port", "s3.port.grpc", "s3.port.iceberg",
}

// Seaweed is a SeaweedFS server: an S3 store with an Iceberg REST catalog.
type Seaweed struct {
	// Address is that of the store, and CatalogAddress that of the catalog.
	Address, CatalogAddress string
	Folder                  string

	program string
	ports   map[string]string
	running *Daemon
}

// StartSeaweed starts a server for one test. One that it need not crash is better taken from a Pool.
func StartSeaweed(t testing.TB) *Seaweed {
	t.Helper()
	SkipIfShort(t)
	store, err := NewSeaweed()
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// Seaweed returns the one store, which tests use at the same time.
func (p *Pool) Seaweed(t testing.TB) *Seaweed {
	t.Helper()
	SkipIfShort(t)
	p.startStore.Do(func() { p.store, p.storeErr = NewSeaweed() })
	must(t, p.storeErr)
	return p.store
}

// NewSeaweed starts a server with both buckets.
func NewSeaweed() (_ *Seaweed, err error) {
	s := &Seaweed{ports: map[string]string{}}
	if s.program, err = CondaProgram("weed", "seaweedfs=4.18"); err != nil {
		return nil, err
	}
	for _, listener := range seaweedListeners {
		address, err := FreeAddress()
		if err != nil {
			return nil, err
		}
		_, s.ports[listener], _ = net.SplitHostPort(address)
	}
	s.Address = "127.0.0.1:" + s.ports["s3.port"]
	s.CatalogAddress = "127.0.0.1:" + s.ports["s3.port.iceberg"]
	if s.Folder, err = os.MkdirTemp("", "plainrow-weed-"); err != nil {
		return nil, err
	}
	if err := s.create(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Seaweed) create() error {
	if err := s.Restart(); err != nil {
		return err
	}
	master := fmt.Sprintf("-master=127.0.0.1:%s.%s", s.ports["master.port"], s.ports["master.port.grpc"])
	filer := fmt.Sprintf("-filer=127.0.0.1:%s.%s", s.ports["filer.port"], s.ports["filer.port.grpc"])
	shell := s.command("shell", master, filer)
	shell.Stdin = strings.NewReader("s3tables.bucket -create -name " + SeaweedWarehouse + " -account 000000000000\n")
	if err := run(shell); err != nil {
		return err
	}
	if !s.answers(http.MethodHead, s.Endpoint()+"/"+SeaweedWarehouse, "") {
		return errors.New("SeaweedFS did not make its table bucket")
	}
	// After its first write, the server holds others back until it has been up for 15 seconds.
	if !s.running.await(s.ready) {
		return errors.New("SeaweedFS takes no more writes")
	}
	return nil
}

func (s *Seaweed) command(arguments ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), s.program, arguments...)
	command.Dir = s.Folder
	command.Env = []string{
		"HOME=" + s.Folder,
		"TMPDIR=" + s.Folder,
		"AWS_ACCESS_KEY_ID=" + SeaweedKeyID,
		"AWS_SECRET_ACCESS_KEY=" + SeaweedSecret,
		"AWS_EC2_METADATA_DISABLED=true",
		"WEED_MASTER_VOLUME_GROWTH_COPY_1=1", // a bucket would take seven volumes at once
	}
	return command
}

// Restart starts the server again after Kill, on the same ports and with the same data.
func (s *Seaweed) Restart() (err error) {
	arguments := []string{
		"server", "-s3", "-dir=" + s.Folder,
		"-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1",
		"-filer.localSocket=" + filepath.Join(s.Folder, "filer.sock"),
		"-s3.localSocket=" + filepath.Join(s.Folder, "s3.sock"),
		"-master.telemetry=false", "-master.electionTimeout=300ms", "-master.volumeSizeLimitMB=1024",
		"-volume.max=100", "-volume.minFreeSpace=0",
	}
	for listener, port := range s.ports {
		arguments = append(arguments, "-"+listener+"="+port)
	}
	s.running, err = StartDaemon(s.command(arguments...), s.Folder, s.ready)
	return err
}

// ready asks for a write, since the server answers before it has a volume to write to.
func (s *Seaweed) ready() bool {
	bucket := s.Endpoint() + "/" + SeaweedBucket
	if !s.answers(http.MethodHead, bucket, "") && !s.answers(http.MethodPut, bucket, "") {
		return false
	}
	return s.answers(http.MethodPut, bucket+"/.ready", "yes") &&
		s.answers(http.MethodGet, bucket+"/.ready", "") &&
		s.answers(http.MethodGet, s.CatalogURL()+"/v1/config", "")
}

// answers reports whether a signed request succeeds.
func (s *Seaweed) answers(method, url, body string) bool {
	const unsigned = "UNSIGNED-PAYLOAD"
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return false
	}
	request.Close = true
	request.Header.Set("X-Amz-Content-Sha256", unsigned)
	keys := aws.Credentials{AccessKeyID: SeaweedKeyID, SecretAccessKey: SeaweedSecret}
	if v4.NewSigner().SignHTTP(ctx, keys, request, unsigned, "s3", SeaweedRegion, time.Now()) != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, response.Body)
	return errors.Join(err, response.Body.Close()) == nil && response.StatusCode == http.StatusOK
}

// Kill ends the server as a crash would.
func (s *Seaweed) Kill() { s.running.End(os.Kill) }

// Close ends the server and removes its data.
func (s *Seaweed) Close() error {
	s.Kill()
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		// No flag moves these sockets. A server that did not start has none.
		_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, s.ports[part+".port.grpc"]))
	}
	return os.RemoveAll(s.Folder)
}

// Endpoint is the URL of the store.
func (s *Seaweed) Endpoint() string { return "http://" + s.Address }

// CatalogURL is the URL of the catalog, without /v1.
func (s *Seaweed) CatalogURL() string { return "http://" + s.CatalogAddress }

// Env makes an AWS SDK use this store, and keeps it from looking anywhere else for keys or settings.
// It goes after the rest of a command's environment.
func (s *Seaweed) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + SeaweedKeyID,
		"AWS_SECRET_ACCESS_KEY=" + SeaweedSecret,
		"AWS_SESSION_TOKEN=",
		"AWS_REGION=" + SeaweedRegion,
		"AWS_ENDPOINT_URL=" + s.Endpoint(),
		"AWS_ENDPOINT_URL_S3=" + s.Endpoint(),
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// SetEnv gives Env to this process, for a test that is not parallel.
func (s *Seaweed) SetEnv(t testing.TB) {
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
