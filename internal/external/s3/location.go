package s3

import (
	"fmt"
	"slices"
	"strings"
)

// Location names an object, or the beginning of the keys of some.
type Location struct{ Bucket, Key string }

// ParseLocation reads s3://bucket/key, and Hadoop's s3a:// and s3n://. The key is taken as it is, with no unescaping.
func ParseLocation(text string) (Location, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if strings.Contains(rest, "@") && strings.ContainsAny(bucket, ":@") {
		return Location{}, fmt.Errorf("an %s:// address takes no keys; "+
			"give them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", scheme)
	}
	if !slices.Contains([]string{"s3", "s3a", "s3n"}, scheme) || bucket == "" || strings.Contains(bucket, ":") {
		return Location{}, fmt.Errorf("%q is not of the form s3://bucket/prefix", text)
	}
	return Location{bucket, key}, nil
}

func (l Location) String() string { return "s3://" + l.Bucket + "/" + l.Key }

// Join adds to the key, with one slash between.
func (l Location) Join(name string) Location {
	if l.Key != "" {
		name = strings.TrimSuffix(l.Key, "/") + "/" + name
	}
	return Location{l.Bucket, name}
}
