package release

import "testing"

func TestEachRegistryGetsItsOwnSpellingOfAVersion(t *testing.T) {
	for _, c := range []struct{ given, npm, python string }{
		{"v1.2.3", "1.2.3", "1.2.3"},
		{"1.2.3", "1.2.3", "1.2.3"},
		{"v1.2.3-rc.1", "1.2.3-rc.1", "1.2.3rc1"},
		{"v1.2.3-alpha.2", "1.2.3-alpha.2", "1.2.3a2"},
		{"v1.2.3-beta10", "1.2.3-beta10", "1.2.3b10"},
		{"v1.2.3+dirty", "1.2.3-dirty", "1.2.3.dev0+dirty"},
		{"v1.2.4-0.20260102030405-0123456789ab", "1.2.4-0.20260102030405-0123456789ab", "1.2.4.dev0+0.20260102030405.0123456789ab"},
		{"v1.2.3-rc.1.0.20260102030405-0123456789ab", "1.2.3-rc.1.0.20260102030405-0123456789ab", "1.2.3.dev0+rc.1.0.20260102030405.0123456789ab"},
	} {
		v, err := ParseVersion(c.given)
		if err != nil || v.npm() != c.npm || v.python() != c.python {
			t.Errorf("%s gives %s and %s (%v), want %s and %s", c.given, v.npm(), v.python(), err, c.npm, c.python)
		}
	}
}

func TestAVersionThatNPMWouldRefuseIsAnError(t *testing.T) {
	for _, given := range []string{"", "devel", "v1", "v1.2", "v1.2.3.4", "v1.2.3-", "v1.2.3-a..b", "v1.2.3 "} {
		if v, err := ParseVersion(given); err == nil {
			t.Errorf("%q is taken for %s", given, v)
		}
	}
}
