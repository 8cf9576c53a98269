package release

// Platform is a target of the release, as each ecosystem names it.
type Platform struct {
	OS, Arch string
	// cpu is Node's process.arch. Its process.platform is the same as OS.
	cpu string
	// wheelTags is empty on the BSDs, whose tags name one release of the system, and which PyPI refuses.
	wheelTags []string
}

// A static binary suits both glibc and musl. macOS 12 is the oldest that Go supports.
var platforms = []Platform{
	{"linux", "amd64", "x64", []string{"manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"}},
	{"linux", "arm64", "arm64", []string{"manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"}},
	{"linux", "arm", "arm", []string{"manylinux2014_armv7l", "manylinux_2_17_armv7l", "musllinux_1_1_armv7l"}},
	{"linux", "386", "ia32", []string{"manylinux2014_i686", "manylinux_2_17_i686", "musllinux_1_1_i686"}},
	{"linux", "riscv64", "riscv64", []string{"manylinux_2_31_riscv64", "musllinux_1_2_riscv64"}},
	{"darwin", "amd64", "x64", []string{"macosx_12_0_x86_64"}},
	{"darwin", "arm64", "arm64", []string{"macosx_12_0_arm64"}},
	{"freebsd", "amd64", "x64", nil},
	{"openbsd", "amd64", "x64", nil},
	{"netbsd", "amd64", "x64", nil},
}
