package contract

import (
	"errors"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// ErrFault is the error of a call that Faults has spoiled.
var ErrFault = errors.New("a fault that the test has made")

// Fault is a way in which a call goes wrong.
type Fault struct {
	Name string
	// TakesEffect says that the call does its work before it fails.
	TakesEffect bool
	// Crashes says that no later call does any.
	Crashes bool
}

// AllFaults lists each kind.
var AllFaults = []Fault{
	{Name: "a crash before", Crashes: true},
	{Name: "a crash after", Crashes: true, TakesEffect: true},
	{Name: "a failure of"},
	{Name: "a failure after", TakesEffect: true},
}

// Faults spoils one call of a process. Its zero value spoils none.
type Faults struct {
	Fault
	// At numbers that call, from 1.
	At int
	// Calls names those so far, up to a crash.
	Calls []string
}

// HasStruck reports whether the process has come as far as the fault.
func (f *Faults) HasStruck() bool { return f.At > 0 && len(f.Calls) >= f.At }

// Call counts a call, and makes it unless the fault stands in its way.
func (f *Faults) Call(name string, call func() error) error {
	if f.HasStruck() && f.Crashes {
		return ErrFault
	}
	f.Calls = append(f.Calls, name)
	if len(f.Calls) != f.At {
		return call()
	}
	if f.TakesEffect {
		return errors.Join(call(), ErrFault)
	}
	return ErrFault
}

// Files passes every change through Call, under a name that begins with "state.".
func (f *Faults) Files(files state.Files) state.Files { return faultyFiles{files, f} }

type faultyFiles struct {
	state.Files
	faults *Faults
}

func (f faultyFiles) Write(name string, data []byte) error {
	return f.faults.Call("state.Write", func() error { return f.Files.Write(name, data) })
}

func (f faultyFiles) Remove(name string) error {
	return f.faults.Call("state.Remove", func() error { return f.Files.Remove(name) })
}

func (f faultyFiles) Commit() error { return f.faults.Call("state.Commit", f.Files.Commit) }
