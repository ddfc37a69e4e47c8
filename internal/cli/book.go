package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func bookCommand(conn *connection) *cobra.Command {
	var booking events.Booking
	var period periodFlags
	var guards guardFlag
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "book BOOKING",
		Short: "Keep nodes for some users during a period",
		Long: `Keep nodes for some users during a period, under a name of your choice. Other users' work may
start there beforehand if it should be gone in time. Any that still runs then is told to stop, and is queued again.

To change a booking, cancel it and make another.`,
		Example: "  allot book course --nodes n1,n2 --users @students,ann --from 2026-03-02T09:00 --for 3h\n  allot book course --cancel",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) (err error) {
			booking.ID = args[0]
			if booking.From, booking.Until, err = period.times(wallClock()); err != nil {
				return err
			}
			if !booking.Cancel && (booking.Nodes == nil || booking.Users == nil || booking.Until == 0) {
				return usagef("a booking needs --nodes, --users, and --until or --for")
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				if err := guards.check(cmd.Context(), cluster.Views); err != nil {
					return client.Answer{}, err
				}
				return cluster.Book(cmd.Context(), booking)
			})
		}),
	}
	appendTo := func(list *[]string) func(string) error {
		return func(values string) error {
			*list = append(*list, splitValues(values)...)
			return nil
		}
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().Func("nodes", "`HOSTS` to book, with commas between", appendTo(&booking.Nodes))
	cmd.Flags().Func("users", "`USERS` and @groups who may use them, with commas between", appendTo(&booking.Users))
	period.add(cmd)
	cmd.Flags().BoolVar(&booking.Cancel, "cancel", false, "end the booking, whether or not it has begun")
	for _, other := range []string{"nodes", "users", "from", "until", "for"} {
		cmd.MarkFlagsMutuallyExclusive("cancel", other)
	}
	guards.add(cmd)
	out.addFlags(cmd)
	return cmd
}

func bookingsCommand(conn *connection) *cobra.Command {
	return newView(conn, &cobra.Command{
		Use:     "bookings",
		Short:   "List the bookings that are in force or ahead",
		Example: "  allot bookings\n  allot bookings --at 2026-03-02T10:00:00Z --json",
		Args:    arguments(0, 0),
	}, func(v *view, _ []string) error {
		bookings, err := collect(v.Bookings(v.cmd.Context(), events.BookingsQuery{}))
		return v.show(bookings, err, func() string { return text.Bookings(bookings, *v.now) })
	})
}
