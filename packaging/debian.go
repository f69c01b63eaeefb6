package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

var debianArchitectures = map[string]string{"386": "i386", "arm": "armhf", "ppc64le": "ppc64el"}

// debian makes a package as deb(5) describes it, so that a release needs none of Debian's tools.
func (b *build) debian() (_ file, err error) {
	keep := func(f file, problem error) file {
		err = errors.Join(err, problem)
		return f
	}
	own := func(name, source string) file {
		content, problem := os.ReadFile("packaging/debian/" + source)
		return keep(file{name, content, bytes.HasPrefix(content, []byte("#!"))}, problem)
	}
	packed := func(name string, files ...file) file {
		content, problem := b.tarGzip(files)
		return keep(file{name: name, content: content}, problem)
	}
	data := append(inFolder("usr/share/doc/plainrow", b.manual),
		file{"usr/bin/plainrow", b.program, true},
		own("usr/lib/systemd/system/plainrow@.service", "plainrow@.service"),
		own("usr/lib/sysusers.d/plainrow.conf", "sysusers.conf"),
		keep(printed("usr/share/bash-completion/completions/plainrow", "completion", "bash")),
		keep(printed("usr/share/zsh/vendor-completions/_plainrow", "completion", "zsh")),
		keep(printed("usr/share/fish/vendor_completions.d/plainrow.fish", "completion", "fish")),
		own("etc/plainrow/example.yaml", "../example.yaml"))
	size := 0
	for _, f := range data {
		size += (len(f.content) + 1023) / 1024
	}
	// A tilde sorts before the release, as a hyphen does in Go's versions.
	version := strings.ReplaceAll(b.version, "-", "~")
	architecture := cmp.Or(debianArchitectures[b.architecture], b.architecture)
	control := own("control", "control")
	blanks := strings.NewReplacer("{version}", version, "{architecture}", architecture, "{size}", strconv.Itoa(size))
	control.content = []byte(blanks.Replace(string(control.content)))
	conffiles := file{name: "conffiles", content: []byte("/etc/plainrow/example.yaml\n")}
	archive := []byte("!<arch>\n")
	for _, member := range []file{
		{name: "debian-binary", content: []byte("2.0\n")},
		packed("control.tar.gz", control, own("postinst", "postinst"), own("prerm", "prerm"), conffiles),
		packed("data.tar.gz", data...),
	} {
		size := len(member.content)
		archive = fmt.Appendf(archive, "%-16s%-12d0     0     100644  %-10d`\n", member.name, b.time.Unix(), size)
		archive = append(archive, member.content...)
		if size%2 == 1 {
			archive = append(archive, '\n') // members begin at even offsets
		}
	}
	return file{name: fmt.Sprintf("plainrow_%s_%s.deb", version, architecture), content: archive}, err
}
