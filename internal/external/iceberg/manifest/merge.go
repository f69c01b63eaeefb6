package manifest

import (
	"math/bits"

	"github.com/apache/iceberg-go"
)

// mergeCount manifests of one size class are merged. Each class has that many times the files of the one below,
// so an entry is rewritten only a few times in its life.
const (
	classBits  = 3
	mergeCount = 1 << classBits
)

// Group is what the entries of a manifest have in common.
type Group struct {
	Content iceberg.ManifestContent
	SpecID  int
}

// GroupOf returns the group of a manifest.
func GroupOf(file iceberg.ManifestFile) Group {
	return Group{file.ManifestContent(), int(file.PartitionSpecID())}
}

// ChooseMerges parts manifests into those that stay as they are, and those that are due to be merged.
func ChooseMerges(files []iceberg.ManifestFile) (keep, merge []iceberg.ManifestFile) {
	type class struct {
		group Group
		size  int
	}
	classOf := func(file iceberg.ManifestFile) class {
		live := max(1, file.AddedDataFiles()+file.ExistingDataFiles())
		return class{GroupOf(file), (bits.Len32(uint32(live)) - 1) / classBits}
	}
	isSmall := func(file iceberg.ManifestFile) bool { return file.Length() < fullSize/4 }

	counts := map[class]int{}
	for _, file := range files {
		if isSmall(file) {
			counts[classOf(file)]++
		}
	}
	for _, file := range files {
		if isSmall(file) && counts[classOf(file)] >= mergeCount {
			merge = append(merge, file)
		} else {
			keep = append(keep, file)
		}
	}
	return keep, merge
}
