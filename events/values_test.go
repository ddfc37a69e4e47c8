package events

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func wantError(t *testing.T, what string, err error, code Code, text string) {
	t.Helper()
	var got *Error
	if !errors.As(err, &got) || got.Code != code || !strings.Contains(got.Error(), text) {
		t.Errorf("%.200s: got %+v, want %s with %q", what, err, code, text)
	}
}

func TestParseQuantity(t *testing.T) {
	for _, c := range []struct {
		resource string
		want     Quantity
		texts    []string
	}{
		{CPU, 500, []string{"0.5", ".5", "500m", " 500 m ", "5e-1", "0.500000"}},
		{CPU, 1005, []string{"1.005"}}, // which a float would take for a little less
		{"licences", 2000 * Unit, []string{"2000", "2k", "2K"}},
		{Memory, 4 * GiB, []string{"4Gi", "4GiB", "4 GiB", "4096Mi", "4294967296"}},
		{Memory, 4_000_000_000, []string{"4G", "4 GB", "4e9"}},
		{Disk, 3 * TiB / 2, []string{"1.5Ti"}},
		{Memory, MiB, []string{"1Mi", "1024Ki"}},
		{Memory, 107374183, []string{"0.1Gi"}}, // rounded up to a byte
		{Memory, 0, []string{"0", "0Gi"}},
	} {
		for _, text := range c.texts {
			if got, err := ParseQuantity(c.resource, text); got != c.want || err != nil {
				t.Errorf("%q of %s: got %d, %v; want %d", text, c.resource, got, err, c.want)
			}
		}
	}
}

func TestParseQuantityNamesTheMistake(t *testing.T) {
	for _, c := range []struct {
		resource, text string
		code           Code
		want           string
	}{
		{Memory, "4096", CodeInvalid, `"4096Mi"`},
		{Memory, "4", CodeInvalid, `"4Gi"`},
		{Memory, "512m", CodeInvalid, `"512Mi"`},
		{Disk, "4gb", CodeInvalid, `"4Gi"`},
		{Memory, "4 bananas", CodeInvalid, "no known unit"},
		{CPU, "2 cores", CodeInvalid, "no known unit"},
		{CPU, "0.0005", CodeInvalid, "finer than a thousandth"},
		{CPU, "-1", CodeInvalid, "negative"},
		{CPU, "", CodeInvalid, "expected a number"},
		{CPU, "1,5", CodeInvalid, "expected a number"},
		{CPU, "1e999999999", CodeInvalid, "expected a number"},
		{CPU, "1000000.001", CodeTooLarge, "limit of 1000000"},
		{Memory, "2Pi", CodeTooLarge, "limit"},
	} {
		_, err := ParseQuantity(c.resource, c.text)
		wantError(t, c.text, err, c.code, c.want)
	}
}

func TestQuantitySurvivesEveryForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, least := rapid.SampledFrom([]string{CPU, Memory, "fpga"}).Draw(t, "name"), Milli
		if CountsBytes(name) {
			least = MiB
		}
		q := Quantity(rapid.Int64Range(int64(least), int64(maxQuantity(name))).Draw(t, "amount"))
		if got, err := ParseQuantity(name, q.Text(name)); got != q {
			t.Errorf("%s reads as %d, %v", q.Text(name), got, err)
		}
		sent := &Request{ID: "a", Resources: Resources{name: q}}
		for _, data := range [][]byte{Encode(sent), toJSON(t, sent)} {
			if got, _ := decode("request.ann", data).(*Request); got == nil || got.Resources[name] != q {
				t.Errorf("%q reads as %+v", data, got)
			}
		}
	})
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "90": 90 * time.Second, "1m 30s": 90 * time.Second, "0": 0, "0.25": 250 * time.Millisecond,
		"2d": 48 * time.Hour, "2d12h": 60 * time.Hour, "1us": time.Millisecond, "0.0001": time.Millisecond, "10m": 10 * time.Minute,
	} {
		got, err := ParseDuration(text)
		if again, _ := ParseDuration(got.String()); got != Duration(want) || again != got || err != nil {
			t.Errorf("%q: got %v, %v, which reads back as %v; want %v", text, got, err, again, want)
		}
	}
	for text, code := range map[string]Code{
		"": CodeInvalid, "-1s": CodeInvalid, "-1": CodeInvalid, "soon": CodeInvalid, "1d-1h": CodeInvalid,
		"36501d": CodeTooLarge, "1e30": CodeTooLarge, "2000000h": CodeTooLarge,
	} {
		_, err := ParseDuration(text)
		wantError(t, text, err, code, `"`+text+`"`)
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"a", "Ann.Lee_2-x@example.com:80", strings.Repeat("n", 253)} {
		if err := CheckName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", "a b", "a/b", "a~b", "*", ">", "é", "a\n", "\xff"} {
		wantError(t, name, CheckName(name), CodeInvalid, "name")
	}
	wantError(t, "a long name", CheckName(strings.Repeat("n", 254)), CodeTooLarge, "253")
}

func TestAllocationIDHasOneSpelling(t *testing.T) {
	if request, k := NewRequestID("ann", "web").Allocation(10).Split(); request != "ann/web" || k != 10 || request.User() != "ann" {
		t.Errorf("got %s and %d", request, k)
	}
	for _, id := range []AllocationID{"", "7", "ann/web", "ann/web/", "ann/web/01", "ann/web/+1", "ann/web/-1", "ann/web/99999999999999999999"} {
		if _, k := id.Split(); k != -1 {
			t.Errorf("%q has the k %d", id, k)
		}
	}
}

func TestSubjects(t *testing.T) {
	c := Cluster("lab-2")
	for got, want := range map[string]string{
		c.InputStream():                         "LAB-2_IN",
		c.DecisionStream():                      "LAB-2_OUT",
		c.InputSubject(InputRequest, "ann.lee"): "lab-2.in.request.ann.lee",
		c.InputSubject(InputTick, "ann"):        "lab-2.in.tick",
		c.DecisionSubject("veto.ann~lee"):       "lab-2.out.veto.ann~lee",
		InboxPrefix("ann.lee"):                  "_INBOX.ann~lee",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if in := (Message{Subject: "lab-2.in.heartbeat.n1.example.com"}).Header(); in.Kind != InputHeartbeat || in.Sender != "n1.example.com" || in.Body != nil {
		t.Errorf("got %+v", in)
	}
	for subject, want := range map[string]string{
		"allot.in.reqest.ann": `did you mean "request"?`, "allot.in.request": "sender", "allot.in.request.a/b": "sender",
		"allot.in.tick.ann": "no sender", "allot.out.request.ann": "not of the form", "": "not of the form",
	} {
		err, _ := Message{Subject: subject}.Decode().Body.(error)
		wantError(t, subject, err, CodeBadSubject, want)
	}
	for name, valid := range map[Cluster]bool{c: true, DefaultCluster: true, "": false, "Lab": false, "a.b": false, "*": false} {
		if err := name.Check(); (err == nil) != valid {
			t.Errorf("the cluster %q: %v", name, err)
		}
	}
}
