package text

import (
	"slices"
	"strings"
	"testing"
)

// In these tables "|" separates arguments, and a secret stands between « and ».
func withSecrets(example string) (given, want string) {
	for i, part := range strings.Split(strings.ReplaceAll(example, "»", "«"), "«") {
		given += part
		if i%2 == 1 {
			part = Hidden
		}
		want += part
	}
	return given, want
}

const randomPart = "A1b2C3d4E5f6G7h8I9j0K1l2"

func TestSecretsAreHiddenInArgumentsAndInTheirLine(t *testing.T) {
	for _, example := range []string{
		"server|--token|«abc»|--port|80", "server|--api-key=«abc»|-v", "server|--apiKey|«abc»", "server|-password|«-abc»",
		"app|--password|«two words»|next", "app|--password=«it's two»|next", `app|--secret|«"a" b»`,
		"env|PGPASSWORD=«a b»|MYSQL_PWD=«x»|SECRET_KEY_BASE=«x»|AWS_SECRET_ACCESS_KEY=«/x/y»|OPENAI_KEY=«abcdefgh»|psql",
		"docker|run|-e|GITHUB_PERSONAL_ACCESS_TOKEN=«x»|--env=DB_PASS=«x»|image", "java|-Ddb.password=«x»|-jar|a.jar",
		"sh|-c|TOKEN=«abc» node server.js --secret «x» --port 1", `bash|-lc|app --password "«a b»" up`,
		"psql|postgres://app:«password»@db/app", "x|redis://:«p@ss»@db:6379/0", "x|--url=amqp://u:«a/b#c»@mq/v",
		"x|https://h/mcp?api_key=«abc»&page=2&access_token=«x»", "x|Server=db;Password=«x;Database=y»",
		"curl|-H|Authorization: Bearer «abc.def»|https://h", "mcp-remote|--header|Authorization:Basic «YQ==»", "curl|-H|api-key: «abc»|h",
		"x|X-Auth-Token:«abc»", "curl|-H|Cookie: «a=b; c=d»|h", "x|--upstream|Bearer «abc»",
		`x|--config|{"apiKey":"«a\"b»","region":"eu","pin_secret": «12»}`,
		"x|ghp_«" + randomPart + "»", "git|clone|https://github_pat_«" + randomPart + "»@h/r", "x|sk-«ant-api03-" + randomPart + "»",
		"x|AKIA«ABCDEFGHIJKLMNOP»", "x|eyJ«hbGciOiJIUzI1NiJ9.e30.abc»", "x|-----BEGIN «RSA PRIVATE KEY-----\nabc»|y",
		"mysql|-uroot|-p«x!y»|db", "sshpass|-p|«x»|ssh|-p|22", "curl|-u|«me:x»|h", "redis-server|--requirepass|«x»",

		"llm|--max-tokens|100|--token-file|/run/t|--tokenizer|bpe|--password-stdin|host|--no-password|db",
		"chrome|--password-store=basic|--use-token|--headless|--ask-password|-v|--token=false",
		"sort|--key|2,3|--key=server.pem|--cache-key|linux-amd64|--auth|none|--author|somebody|--bypass|proxy",
		"npm|run|token:refresh|-v|secret:/run/secret", "env|PWD=/home/me|npm_config_user_agent_name=x|sk-learn-is-a-library",
		"x|http://localhost:3000/@vite/client|ssh://git@host:22/r|http://[::1]:80/@a|@scope/pkg@1.2", "ssh|-p|22|mkdir|-p|a",
		"x|--token|${API_TOKEN}|PASSWORD=$DB_PASSWORD|Authorization: Bearer ${input:key}", "docker|run|-e|API_TOKEN|image", "x||--token|",
	} {
		given, want := withSecrets(example)
		args, wantArgs := strings.Split(given, "|"), strings.Split(want, "|")
		if got := HideSecretArgs(args); !slices.Equal(got, wantArgs) {
			t.Errorf("got  %q\nwant %q", got, wantArgs)
		}
		if strings.Join(args, "|") != given {
			t.Errorf("the arguments of %q were altered", given)
		}
		unquoted := strings.NewReplacer("'", "")
		if got, want := HideSecrets(ShellLine(args)), ShellLine(wantArgs); unquoted.Replace(got) != unquoted.Replace(want) {
			t.Errorf("as a line:\ngot  %s\nwant %s", got, want)
		}
	}
}

func TestSecretsAreHiddenInMessages(t *testing.T) {
	for _, example := range []string{
		"passwd: command not found; check the token and the key", "npm exec server --token «abc» (12) held 3G",
		`"postgres://a:«b»@c" is not a duration`, `{\"token\":\"«abc»\"}`, "curl -H Authorization: Bearer «abc» https://h",
	} {
		given, want := withSecrets(example)
		if got := HideSecrets(given); got != want || HideSecrets(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzHidingKeepsTheArgumentsApart(f *testing.F) {
	f.Add("--token", "'a\\", "b://c:d\x00@")
	f.Add("-----BEGIN", "PRIVATE KEY", `"token":\"`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if got := HideSecretArgs([]string{a, b, c, "--last"}); len(got) != 4 || got[3] != "--last" {
			t.Errorf("%q, %q and %q became %q", a, b, c, got)
		}
	})
}

// BenchmarkHideSecrets repeats what would make a careless search quadratic.
func BenchmarkHideSecrets(b *testing.B) {
	for _, piece := range []string{"word ", "--flag ", "a://b:", "a://b:1c/", "key=/", "'token", "sk-", "-p "} {
		line := strings.Repeat(piece, 1<<20/len(piece))
		b.Run(piece, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				HideSecrets(line)
			}
		})
	}
}
