"""What the plain checks make of a bot's post, and of a job's output."""

import time

import pytest

from runner_builtins.supervisor.checks import Criteria, Work, objection_to, proposal_in
from runner_builtins.supervisor.protocol import body_of

POSTS = {
    "failure": [
        "3 of 6 jobs failed overnight",
        "0 errors, 2 failed",
        "0 errors 2 failed",
        "2 failed 0 skipped",
        "2 failed (0 retried)",
        "errors: 0 failed: 2",
        "ok=5 changed=0 failed=1",
        '{"passed": 4, "failed": 2}',
        "| failed | 3 |",
        "10 FAILED",
        "Shard 0 failed",
        "The run at 03:00 failed",
        "No errors in the export, but the upload failed",
        "No backup was made because the upload failed",
        "No response: job failed",
        "ERROR: no data",
        "ERROR: 0 rows returned",
        "FAILED: none of the files could be read",
        "Status as of 2030-01-07T08:00:00+00:00, 3 jobs active, FAILING: no-reply, b",
        "Only 4/6 jobs succeeded",
        "The sync didn't finish",
        "Could not reach the database",
        "backup exited with code 2",
        "**Errors:**\n- disk full",
        "❌ backup",
        "I wasn't able to fetch the calendar",
        "The scraper has been returning 503s",
        'Traceback (most recent call last):\n  File "a.py"',
    ],
    "review": [
        "My inputs are 3 days old, so I am flagging this for review.",
        "Flagged for human review",
        "needs_review: true",
        "No errors. Please review the totals.",
        "Could someone take a look at row 7?",
        "Manual review is required",
        "This needs a human.",
    ],
    "inputs": [
        "The inputs are old.",
        "The weather feed was last updated 5 days ago.",
        "Source data is 9 days old",
        "The price feed hasn't been updated since Monday",
        "Nothing failed, but the index is stale",
    ],
    "proposal": [
        "I propose lowering the alert threshold from 0.8 to 0.6.",
        "Proposal: move the digest to 07:00",
        "Should we run this hourly instead of daily?",
        "**Recommendation:**\n- raise min_score to 8",
        "No errors. The timeout should be increased.",
        "How about running the crawl every 6 hours?",
        "I'd like to shift the report to Monday mornings.",
        "Suggested schedule: 0 7 * * *",
    ],
    "empty": ["", " \n", "[REVIEW_REQUEST] <@1>"],
    None: [
        "0 FAILED",
        "6 passed, 0 FAILED",
        "[REVIEW_REQUEST] <@1> Status as of 2030-01-07T08:00:00+00:00, 3 jobs active, none failing",
        "no jobs failed",
        "failed: 0",
        "errors: none",
        "0/6 failed",
        "None of the 6 jobs failed.",
        "No jobs in the last 24 hours failed",
        "No errors, warnings or failures.",
        "Finished without errors",
        "We didn’t see any failures",
        "**Failed jobs:** 0\n**Errors:**\nNone",
        "Failed: 0 Passed: 6",
        '{"failed": 0, "errors": [], "needs_review": false}',
        "| failed | 0 |",
        "✅ 6 ❌ 0",
        "6/6 jobs succeeded",
        "error-digest ran; see https://example.org/failed?error=1 and errors.log",
        "It will retry if the upload fails.",
        "Checked the logs for errors and found none.",
        "no review needed",
        "This does not need review.",
        "Review required: no",
        "nothing is stale",
        "Removed 4 stale branches",
        "The data is not out of date",
        "No schedule changes proposed.",
        "I recommend keeping the threshold at 0.8",
        "I suggest not changing the schedule",
        "The next digest should run at 09:00",
        "Ran on schedule, and all values are under the threshold.",
    ],
}
OUTPUTS = {
    "failure": ["3 of 6 jobs failed overnight", "ERROR: no data"],
    "review": ["Sales rose.\nFlagging this for review.", "Note: this report needs review"],
    "inputs": ["Warning: the input data is 3 days old"],
    "proposal": ["I suggest changing the schedule to weekly.", "Proposal: raise the threshold"],
    None: [
        "",
        "Peace talks failed on Monday",
        "3 banks failed in March",
        "3 banks failed this year",
        "Banks failed: 3",
        "3 failed banks were sold",
        "The missile test failed",
        "2 of 5 bills passed",
        "Economists are using last year's figures",
        "0 of 6 jobs failed",
        "The senator says that the law needs review",
        "The Fed proposes raising the reporting threshold",
        "Critics call the census data outdated",
    ],
}

EITHER = {
    "failure": [
        "No jobs succeeded",
        "None of the backups succeeded.",
        "Not all jobs succeeded.",
        "Only two of the uploads were successful",
        "Using yesterday's data because the feed was down.",
        "0 of 6 jobs succeeded",
        "failed: 3, passed: 0",
        "ok=3 failed=2",
        '{"passed": 4, "errors": 2}',
        "10 FAILED",
        "Half of the jobs failed.",
        "Backup failed, no retry left",
        "Job timed out",
        "Job photo-mirror crashed",
        "The nightly build has failed",
    ],
    "inputs": ["Using yesterday's data.", "Fell back to last week's snapshot"],
    None: [
        "Free of errors",
        "The run was error free",
        "All jobs succeeded",
        "6 of 6 jobs succeeded",
        "Errors: none\nBackups succeeded",
        "Failed: 0 Jobs passed: 6",
        "No jobs finished late",
        "It alerts if no jobs succeeded",
        "No backup failed",
        "No bills passed",
        "Sales were down",
    ],
}


def misjudged(table, is_post):
    wrong = {}
    for kind, texts in table.items():
        for text in texts:
            work = Work("1", body_of(text), 0, is_post=is_post)
            objection = objection_to(work, Criteria(), 0, False) or proposal_in(work)
            if (objection and objection.kind) != kind:
                wrong[text] = objection
    return wrong


def test_posts():
    assert misjudged(POSTS, is_post=True) == {}


def test_a_jobs_output_counts_only_where_it_speaks_of_itself():
    assert misjudged(OUTPUTS, is_post=False) == {}


@pytest.mark.parametrize("is_post", [True, False])
def test_plain_words_about_jobs_mean_the_same_in_a_post_and_in_an_output(is_post):
    assert misjudged(EITHER, is_post) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece",
    ["no errors ", "0", " ", "\n", ":\n", "a, ", "should ", "flag ", "no 1 ", "1 a failed "],
)
def test_a_large_text_is_read_in_linear_time(piece):
    started = time.process_time()
    text = f"no errors {piece * (100_000 // len(piece))}\nIt failed"
    assert misjudged({"failure": [text]}, is_post=True) == {}
    assert misjudged({None: [text]}, is_post=False) == {}
    assert time.process_time() - started < 5
