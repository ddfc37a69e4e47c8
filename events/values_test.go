package events

import (
	"errors"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The flag -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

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
		{Memory, 0, []string{"0", "0Gi", "0m"}},

		// As Kubernetes writes them.
		{Memory, 1_288_490_189, []string{"1288490188800m", "1.2Gi", "1288490188001m", "1288490188800000u", "1288490188800000000n", "12884901888e-1"}},
		{Memory, 2_000_000_000, []string{"2000000k", "2000000kB", "2E9", "2e+9", "+2G", "0.000000002E"}},
		{Disk, 100*TiB + 1, []string{"109951162777600001m"}},
		{CPU, 250, []string{"250000u", "250000000n", "25e-2", "+250m"}},

		// As floats leave them.
		{CPU, 300, []string{"0.30000000000000004", "0.29999999999999993", "0.30000001192092896", "0.29999998", "300.00000000000006m",
			"0.3000000000000000444089209850062616169452667236328125"}},
		{CPU, 100 * Unit, []string{"99.9999999999986"}},
		{CPU, million * Unit, []string{"1000000.0000000001"}},
		{CPU, 0, []string{"5.551115123125783e-17", "-2.7755575615628914e-17"}},
		{GPU, Unit, []string{"0.9999999999999999", "1.0000001"}},
		{Memory, 1_100_000_000, []string{"1100000000.0000002", "1099999999.9999998", "1.1000000000000001G"}},
		{Disk, 11_000_000_000_000, []string{"11000000000000.002"}},
		{Memory, MiB, []string{"1048575.9999999999"}},
		{Memory, 182_536_111, []string{"0.17Gi", "182536110.08"}},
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
		{Memory, "64m", CodeInvalid, `"64Mi"`},
		{Memory, "65536m", CodeInvalid, `"65536Mi"`},
		{Memory, "512mB", CodeInvalid, `"512Mi"`},
		{Memory, "512k", CodeInvalid, "less than 1 MiB"},
		{Memory, "100Ki", CodeInvalid, `"1Mi" or more`},
		{Memory, "1288490188800mB", CodeInvalid, "use Mi, Gi"},
		{Memory, "1Ei", CodeTooLarge, "limit"},
		{CPU, "1n", CodeInvalid, "finer than a thousandth"},
		{CPU, "0.300001", CodeInvalid, "finer than a thousandth"},
		{CPU, "5000.0001", CodeInvalid, "finer than a thousandth"},
		{GPU, "0.3333333333333333", CodeInvalid, "finer than a thousandth"},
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

func TestFloatingPointErrorIsCorrected(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{CPU, "fpga"}).Draw(t, "name")
		a, b := rapid.Int64Range(1, 128_000).Draw(t, "a"), rapid.Int64Range(0, 128_000).Draw(t, "b")
		double, single := float64(a)/1000+float64(b)/1000, float32(a)/1000+float32(b)/1000
		for _, amount := range []any{double, single, float64(single), fmt.Sprint(double), fmt.Sprint(double*1000, "m")} {
			sent := Map[any]{"id": "a", "resources": Map[any]{name: amount}}
			for _, data := range [][]byte{encode(sent), toJSON(t, sent)} {
				if got, _ := decode("request.ann", data).(*Request); got == nil || got.Resources[name] != Quantity(a+b) {
					t.Errorf("%q reads as %+v", data, got)
				}
			}
		}
	})
	noisy, err := DecodeConfig([]byte(`{"borrow_wait": 0.30000000000000004, "queues": [{"name": "a", "capacity": "28.999999999999996%",
		"max": {"gpu": 2.9999999999999996}, "user_limit_factor": 0.7999999999999999}]}`))
	meant, _ := DecodeConfig([]byte(`{"borrow_wait": 0.3, "queues": [{"name": "a", "capacity": "29%", "max": {"gpu": 3}, "user_limit_factor": 0.8}]}`))
	if !reflect.DeepEqual(noisy, meant) {
		t.Errorf("got %s, %v", toJSON(t, noisy), err)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "90": 90 * time.Second, "1m 30s": 90 * time.Second, "0": 0, "0.25": 250 * time.Millisecond,
		"2d": 48 * time.Hour, "2d12h": 60 * time.Hour, "1us": time.Millisecond, "0.0001": time.Millisecond, "10m": 10 * time.Minute,
		"1w": 168 * time.Hour, "1w1d1h": 193 * time.Hour, "01:30:00": 90 * time.Minute, "2-00:00:00": 48 * time.Hour, "1-12": 36 * time.Hour,
	} {
		got, err := ParseDuration(text)
		if again, _ := ParseDuration(got.String()); got != Duration(want) || again != got || err != nil {
			t.Errorf("%q: got %v, %v, which reads back as %v; want %v", text, got, err, again, want)
		}
	}
	for text, code := range map[string]Code{
		"": CodeInvalid, "-1s": CodeInvalid, "-1": CodeInvalid, "soon": CodeInvalid, "1d-1h": CodeInvalid,
		"36501d": CodeTooLarge, "1e30": CodeTooLarge, "2000000h": CodeTooLarge, "99999w": CodeTooLarge, "1:30": CodeInvalid,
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
