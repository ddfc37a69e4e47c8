package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	fenced     = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	prompted   = regexp.MustCompile(`(?m)^\$ (.*)$`)
	comment    = regexp.MustCompile(`(?m) +# .*$`)
	lasting    = regexp.MustCompile(`(?m)^(allot (?:serve|agent|watch|load .*--hold)\b.*?)(?: 2> \S+ &)?$`)
	invocation = regexp.MustCompile(`\ballot (\w[^|<>]*)`)
	// notRun takes root, several machines, an archive or the Go tools. The tests of deploy/ and internal/journal/archive cover some.
	notRun = regexp.MustCompile(`(?m)^(sudo |make |go |git |GOPRIVATE=|deploy/|allot serve --server |allot audit .*archive).*$`)
	// placeholders stand for what only a reader's own cluster has.
	placeholders = strings.NewReplacer(
		"nats://head:4222", "$NATS_URL", "HOST:4222", "$LISTEN", "127.0.0.1:8080", "$HTTP", "NATS_PASSWORD=...", "NATS_PASSWORD=$(password joe)",
		"2026-01-31T23:00:00Z", "$(date -u +%FT%T.%3NZ)", "--at 120000", "--at 3", "--from 1200", "--from 3", "i < 40000", "i < 400")
)

// commandsOf returns a page's sh blocks, and the prompted lines of its transcripts.
func commandsOf(page string) (script string) {
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			script += text
		case "yaml":
			script += "cat > allot.yaml <<'END'\n" + text + "END\n"
		case "":
			for _, line := range prompted.FindAllStringSubmatch(text, -1) {
				script += line[1] + "\n"
			}
		}
	}
	script = notRun.ReplaceAllStringFunc(comment.ReplaceAllString(script, ""), func(line string) string {
		if command := invocation.FindString(line); strings.HasPrefix(line, "allot ") {
			return "command " + command + " --help" // which still checks its flags
		}
		return ":"
	})
	return placeholders.Replace(lasting.ReplaceAllString(script, "lasting $1"))
}

// manualPages returns the paths of the README, of every page under docs/, and of the others that are given.
func manualPages(others ...string) []string {
	top, _ := filepath.Glob("../../docs/*.md")
	nested, _ := filepath.Glob("../../docs/*/*.md")
	return slices.Concat([]string{"../../README.md"}, top, nested, others)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// TestManual runs the commands of each page in a folder of its own, after testdata/manual/setup.bash has set the scene.
func TestManual(t *testing.T) {
	for _, path := range manualPages("../../examples/README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if page, script := strings.TrimPrefix(path, "../../"), commandsOf(string(text)); script != "" {
			t.Run(page, func(t *testing.T) { runPage(t, page, script) })
		}
	}
}

func runPage(t *testing.T, page, script string) {
	for tool, sign := range map[string]string{"bash": "", "nats": "nats req", "curl": "curl ", "openssl": "server.pem"} {
		if _, err := exec.LookPath(tool); err != nil && strings.Contains(script, sign) {
			t.Skipf("needs %s", tool)
		}
	}
	dir, listen := t.TempDir(), freeAddress(t)
	if err := os.CopyFS(dir, os.DirFS("testdata/manual")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, "examples", "configs"), os.DirFS("../../examples/configs")); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	cmd := exec.CommandContext(ctx, "bash", "-c", ". ./setup.bash "+page+"\n"+script+"finish")
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = dir, &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LISTEN=" + listen, "HTTP=" + freeAddress(t), "NATS_URL=nats://" + listen, "NATS_USER=joe"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the servers that it left
		t.Fatalf("%v:\n%s", err, out)
	}
	for _, want := range promised[page] {
		if !regexp.MustCompile("(?m)" + want).Match(out) {
			t.Errorf("no match for %q in:\n%s", want, out)
		}
	}
}

// promised is what a page's prose says will be seen.
var promised = map[string][]string{
	"README.md":          {`^1: rank 1 of 2 on n`, `^my turn$`, `preempting +joe/sweep/`, `allot agent --name new-1 --cpu 3 `, `^room at last$`},
	"docs/guides/run.md": {`^debug$`, `^1: rank 1 meets at \S+:2\d{4}$`},
}

func TestLinksInTheManual(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, page := range manualPages("../../examples/README.md", "../../deploy/README.md", "../../CHANGELOG.md") {
		text, _ := os.ReadFile(page)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			content, _ := os.ReadFile(target)
			headings := strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(string(content), "")), " ", "-")
			if _, err := os.Stat(target); err != nil || match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s has the dead link %s", page, match[0])
			}
		}
	}
}
