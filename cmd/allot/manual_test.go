package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allot/allot/test/porttest"
)

var (
	fenced     = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	comment    = regexp.MustCompile(`(?m) +# .*$`)
	lasting    = regexp.MustCompile(`(?m)^(allot (?:serve|agent|watch|load .*--hold)\b.*?)(?: 2> \S+ &)?$`)
	invocation = regexp.MustCompile(`\ballot (\w[^|<>]*)`)
	// notRun matches commands that need root, several machines, an archive or the Go tools.
	// The tests of deploy/ and internal/journal/archive cover some of them.
	notRun = regexp.MustCompile(`(?m)^(sudo |make |go install |go run \./|git |GOPRIVATE=|allot serve --server |allot audit .*archive).*$`)
	// standIns replace what only a reader's own cluster has, and what would be slow or racy in a test.
	// setup.bash defines the shell functions.
	standIns = strings.NewReplacer(
		"HOST:4222", "$LISTEN", "127.0.0.1:8080", "$HTTP", "DNS:HOST", "IP:127.0.0.1", "/etc/allot", "$HOME/etc/allot",
		"/usr/share/doc/allot/", "",
		"--run-as nobody", "--run-as $(id -un)", "/backups/", "./", "go run main.go", "./program",
		"kill -INT %2 %3; wait %2 %3; kill %1; wait", "finish", "sleep 2\n", "await_preemption\n",
		"sleep 10\n", "", "preemption.enabled=true\n", "preemption.enabled=true preemption.after=1s\nawait_share\n",
		"2026-01-31T23:00:00Z", "$(date -u +%FT%T.%3NZ)", "--at 120000", "--at 3", "--from 1200", "--from 3", "i < 40000", "i < 400")
	// varying matches the parts of a transcript that differ between runs: times, ages, addresses, the architecture and the lag.
	varying = regexp.MustCompile(`\d{13}|\d{4}-\d\d-\d\d \S+|\b\d+s\b|\d+(\.\d+){3}|arch=\w+|lag_inputs \d+`)
	blanks  = regexp.MustCompile(` +`)
)

// page is what a page of the manual tells its reader to do, and says that they will see.
type page struct {
	name    string
	script  string   // its sh blocks, and the prompted lines of its transcripts
	program string   // its Go block
	shown   []string // the other lines of its transcripts
}

func readPage(t *testing.T, path string) page {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := page{name: strings.TrimPrefix(path, "../../")}
	for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			p.script += text
		case "yaml":
			p.script += "cat > allot.yaml <<'END'\n" + text + "END\n"
		case "go":
			p.program = text
		case "":
			for line := range strings.Lines(text) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					p.script += command
				} else if line != "\n" {
					p.shown = append(p.shown, strings.TrimSuffix(line, "\n"))
				}
			}
		}
	}
	p.script = runnable(p.script)
	return p
}

// runnable adapts a page's commands to the test's folder and servers.
func runnable(script string) string {
	script = notRun.ReplaceAllStringFunc(comment.ReplaceAllString(script, ""), func(line string) string {
		if command := invocation.FindString(line); strings.HasPrefix(line, "allot ") {
			return "command " + command + " --help" // which still checks its flags
		}
		return ":"
	})
	return standIns.Replace(lasting.ReplaceAllString(script, "lasting $1"))
}

// manualPages returns the paths of the README, of every page under docs/, and of the others that are given.
func manualPages(others ...string) []string {
	top, _ := filepath.Glob("../../docs/*.md")
	nested, _ := filepath.Glob("../../docs/*/*.md")
	return slices.Concat([]string{"../../README.md"}, top, nested, others)
}

// TestManual runs the commands of each page in a folder of its own, which testdata/manual/setup.bash prepares.
func TestManual(t *testing.T) {
	for _, path := range manualPages("../../examples/README.md") {
		p := readPage(t, path)
		if p.script == "" {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			out := p.run(t)
			for _, want := range promised[p.name] {
				if !regexp.MustCompile("(?m)" + want).MatchString(out) {
					t.Errorf("no match for %q in:\n%s", want, out)
				}
			}
			if slices.Contains(walkthroughs, p.name) {
				p.checkTranscripts(t, out)
			}
		})
	}
}

// promised has patterns for the output that a page's prose describes.
var promised = map[string][]string{
	"README.md":               {`^1: rank 1 of 2 on n`, `^my turn$`, `preempting +joe/sweep/`, `allot agent --name new-1 --cpu 3 `, `^room at last$`},
	"docs/guides/share.md":    {`root.vision is over its guarantee$`, `1\. turn preemption on: 2 allocations`, `preempting +vic/`, `^  turn +in 7h59m`},
	"docs/guides/simulate.md": {`^root.batch +preempt.yaml +1 +1,200s +0s `, `^ann/train +preempt.yaml +1,815s +completed +9,000s +completed$`},
	"docs/guides/run.md":      {`^debug$`, `^3$`, `^item b$`, `^joe/train/0$`, `^1: rank 1 meets at \S+:2\d{4}$`},
}

// walkthroughs are the pages that start from nothing, so that their transcripts must be what their commands print.
var walkthroughs = []string{"docs/guides/first-cluster.md", "docs/guides/gpu-lab.md", "docs/guides/publishing.md", "docs/guides/batch.md", "docs/guides/week.md", "docs/guides/slurm.md", "docs/guides/slurm-history.md", "docs/guides/maintenance.md", "docs/guides/incident.md", "docs/guides/simulate.md", "docs/guides/autoscaler.md"}

// checkTranscripts looks for each line that the page shows, in order. An ellipsis stands for any text.
func (p page) checkTranscripts(t *testing.T, out string) {
	steady := func(text string) string { return blanks.ReplaceAllString(varying.ReplaceAllString(text, "_"), " ") }
	rest := steady(strings.ReplaceAll(out, "\r\n", "\n")) // as a terminal ends its lines
	for _, line := range p.shown {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(line)), "…", ".*")
		found := regexp.MustCompile("(?m)^" + pattern + "$").FindStringIndex(rest)
		if found == nil {
			t.Fatalf("the page shows %q, which is missing or out of order in:\n%s", line, out)
		}
		rest = rest[found[1]:]
	}
}

// run runs the page's commands, and returns all that they print.
func (p page) run(t *testing.T) string {
	for tool, sign := range map[string]string{"bash": "", "nats": "nats req|backup.sh", "jq": "jq |backup.sh", "curl": "curl ", "openssl": "server.pem"} {
		if _, err := exec.LookPath(tool); err != nil && regexp.MustCompile(sign).MatchString(p.script) {
			t.Skipf("needs %s", tool)
		}
	}
	dir, listen := p.folder(t), porttest.Reserve(t)
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	cmd := exec.CommandContext(ctx, "bash", "-c", ". ./setup.bash "+p.name+"\n"+p.script+"finish")
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = dir, &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LISTEN=" + listen, "HTTP=" + porttest.Reserve(t), "NATS_URL=nats://" + listen, "NATS_USER=joe"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the servers that it left
		t.Fatalf("%v:\n%s", err, out)
	}
	return string(out)
}

// folder returns a new folder with the files that the page's commands use, and its Go program built.
func (p page) folder(t *testing.T) string {
	dir := t.TempDir()
	for to, from := range map[string]string{".": "testdata/manual", "examples/configs": "../../examples/configs", "deploy": "../../deploy"} {
		if err := os.CopyFS(filepath.Join(dir, to), os.DirFS(from)); err != nil {
			t.Fatal(err)
		}
	}
	if p.program == "" {
		return dir
	}
	source := filepath.Join(dir, "main.go")
	if err := os.WriteFile(source, []byte(p.program), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-o", filepath.Join(dir, "program"), source).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return dir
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
