package cli

import (
	"errors"

	"github.com/allot/allot/events"
)

// whenFlag is the value of --at. It is validated when it is parsed.
type whenFlag events.When

func (w *whenFlag) String() string { return string(*w) }
func (*whenFlag) Type() string     { return "moment" }

func (w *whenFlag) Set(text string) error {
	if text == "" { // an unset shell variable must not pass for the present
		return errors.New("expected an input's sequence, or a time")
	}
	*w = whenFlag(text)
	return events.When(text).Check()
}

// applyAt points a live view at the moment given by --at, if any. Ages are then measured up to that moment.
func (v *view) applyAt() error {
	if v.log.at == "" {
		return nil
	}
	moment, err := v.At(v.log.at).Now(v.cmd.Context())
	if err != nil {
		return err
	}
	v.Views, v.now = v.At(events.AfterInput(moment.Seq)), &moment.Time
	return nil
}
