"""English words that are not taken for a name merely because they begin with a capital."""

_WORDS = """
a about account actually add address after afternoon again all already also always am an and another answer any anyone
anything apologies apply are arrived as ask at available bad be because been before best bill billing book booking both
bought broken but by call can cancel cannot card change charge check close code com confirm contact could court create
credit customer damaged day dear delete delivered delivery did didn do does doesn don drive each either email error
even evening every everything exchange failed find first for forbidden forward found from gateway get gift give go
good got great had has have haven having he hello help her here hey hi his hope how however http i id if in info
instead internal into invalid invoice is isn issue it item its just keep kind kindly last let like limit list look
looking lost mail make many may maybe me message missing money morning most move mr mrs ms much must my name need never
new next no none not note nothing now number of offer oh ok okay on once one only open or order orders other our out
package paid parcel pay payment pending phone place please price problem product put question re reason received
refund regards remove replace reply request requests reservation reset return returns road sales same say schedule
search see send sent server service set she ship shipped shipping should show since sincerely so some someone something
sorry square start status still stop street subject support sure take team tell than thank thanks that the their them
then there these they this those three ticket timeout to today tomorrow too total track tried try two unable
unauthorized unavailable unfortunately unknown up update urgent us use user very want wanted was way we well were what
when where which while who why will with without would write wrong yes yesterday yet you your
action approve approved backlog board business cabin calendar camera date departure details discount discuss economy end
event faulty fee flight improve insurance lead meeting option photo plan policy report review size subscription task
technical test time value warranty
monday tuesday wednesday thursday friday saturday sunday
"""
EVERYDAY = frozenset(_WORDS.split())
