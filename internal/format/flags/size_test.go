package flags_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
)

func sixteenGigabytes() (uint64, error) { return 16 << 30, nil }

func TestSizesAreReadAsPeopleWriteThem(t *testing.T) {
	for value, want := range map[string]uint64{
		"512M": 512 << 20, "2G": 2 << 30, "1.5GiB": 3 << 29, "2g": 2 << 30, "2GB": 2 << 30, "512Mi": 512 << 20, "64kb": 64 << 10,
		".5T": 1 << 39, "50%": 8 << 30, "12.5%": 2 << 30, "100%": 16 << 30,
	} {
		if got, err := flags.Size(" "+value+"\r\n", sixteenGigabytes); got != want || err != nil {
			t.Errorf("%q gave %d, %v; want %d", value, got, err, want)
		}
		if again, err := flags.Size(text.Size(want), nil); again != want || err != nil {
			t.Errorf("%d is shown as %s, which gives %d, %v", want, text.Size(want), again, err)
		}
	}
}

func TestAnythingElseIsNoSize(t *testing.T) {
	for _, value := range []string{
		"", "512", "0", "0M", "0%", "-1G", "+1G", "G", "%", ".G", "1.2.3G", "1,5G", "2 G", "1e3M", "0x10M", "1_0M", "NaNG", "InfG",
		"2GG", "2Gigs", "2B", "2P", "101%", "50%%", "50%G", "9999999T", "0.0001K", "none", "２G", "2\u212a",
	} {
		if got, err := flags.Size(value, sixteenGigabytes); err == nil || !strings.Contains(err.Error(), "512M") {
			t.Errorf("%q gave %d, %v", value, got, err)
		}
	}
	unknown := errors.New("unknown")
	if _, err := flags.Size("50%", func() (uint64, error) { return 0, unknown }); !errors.Is(err, unknown) {
		t.Errorf("a share of an unknown whole gave %v", err)
	}
}
