package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing/fstest"
)

func (b *build) packages() ([]file, error) {
	name := fmt.Sprintf("plainrow-%s-%s-%s", b.version, strings.Replace(b.system, "darwin", "macos", 1), b.architecture)
	if b.system == "windows" {
		archive, err := b.zip(inFolder(name, append(b.manual, file{"plainrow.exe", b.program, true})))
		return []file{{name: name + ".zip", content: archive}}, err
	}
	archive, err := b.tarGzip(inFolder(name, append(b.manual, file{"plainrow", b.program, true})))
	packages := []file{{name: name + ".tar.gz", content: archive}}
	if err != nil || b.system != "linux" {
		return packages, err
	}
	debian, err := b.debian()
	return append(packages, debian), err
}

func inFolder(folder string, files []file) (moved []file) {
	for _, f := range files {
		f.name = path.Join(folder, f.name)
		moved = append(moved, f)
	}
	return moved
}

// tree adds the folders, so that they too have their modes and times.
func (b *build) tree(files []file) fs.FS {
	tree := fstest.MapFS{}
	for _, f := range files {
		tree[f.name] = &fstest.MapFile{Data: f.content, Mode: 0o644, ModTime: b.time}
		if f.executable {
			tree[f.name].Mode = 0o755
		}
		for folder := path.Dir(f.name); folder != "."; folder = path.Dir(folder) {
			tree[folder] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: b.time}
		}
	}
	return tree
}

func (b *build) tarGzip(files []file) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	err := errors.Join(archive.AddFS(b.tree(files)), archive.Close(), compressed.Close())
	return out.Bytes(), err
}

func (b *build) zip(files []file) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	err := errors.Join(archive.AddFS(b.tree(files)), archive.Close())
	return out.Bytes(), err
}
