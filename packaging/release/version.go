package release

import (
	"fmt"
	"regexp"
	"strings"
)

// Version is what scripts/version prints, without its "v".
type Version struct {
	// numbers is as in 1.2.3, and suffix is what follows: -rc.1, -0.TIME-HASH, +dirty or nothing.
	numbers, suffix string
}

var (
	semver     = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)((?:[-+.][0-9A-Za-z]+)*)$`)
	prerelease = regexp.MustCompile(`^-(?:(a)lpha|(b)eta|(rc))\.?(\d+)$`)
	separators = strings.NewReplacer("-", ".", "+", ".")
)

// ParseVersion reads a version, with or without its "v".
func ParseVersion(text string) (Version, error) {
	parts := semver.FindStringSubmatch(text)
	if parts == nil || strings.HasPrefix(parts[2], ".") {
		return Version{}, fmt.Errorf("%q is not a version that npm accepts; set one such as VERSION=v1.2.3", text)
	}
	return Version{parts[1], parts[2]}, nil
}

// String is the spelling in the names of the archives.
func (v Version) String() string { return v.numbers + v.suffix }

// npm would drop what follows a plus, and so take a changed checkout for the release.
func (v Version) npm() string { return strings.ReplaceAll(v.String(), "+", "-") }

// python follows PEP 440. A suffix that has no spelling there becomes a local version, which PyPI refuses.
func (v Version) python() string {
	if v.suffix == "" || prerelease.MatchString(v.suffix) {
		return v.numbers + prerelease.ReplaceAllString(v.suffix, "$1$2$3$4")
	}
	return v.numbers + ".dev0+" + strings.ToLower(separators.Replace(v.suffix[1:]))
}
