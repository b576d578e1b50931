"""What is made of a reply that is more, or less, than an answer."""

import pytest

from fakes.models import PRICE, Say, call
from runner.features.agents.near_silence import asks_for_silence
from runner.model.job import Job
from runner_builtins.agents.endpoints import check_model
from runner_builtins.agents.scaffolding import answer_in, has_tool_call
from support.agents import agent_jobs, ending
from support.helpers import slow

ANSWER = "Disk is at 41%."
MENTION = "Wrap it in `<think>` and `</think>` to hide it."
CALL = '<tool_call>{"name": "read_file", "arguments": {"path": "notes.txt"}}</tool_call>'


@pytest.mark.parametrize(
    "frame",
    [
        "The disk looks fine, I will say so.</think>{}",
        "It looks fine.\n</think>\n\n{}",
        "<think>Use `df.</think>{}",
        "<thought>Check the figure.</thought>{}",
        "\n<Thinking>\nCheck.\n</Thinking>\n<think>Again.</think> {}",
        "<final>{}</final>",
        "<final>{}",
        "It looks fine. </think> {}",
        "<mm:think>Hm.</mm:think>{}",
        "[THINK]Hm.[/THINK]{}",
        "<think>Check.</think><final>\n{}\n</final>\n",
        "{}\n<think>That will do.</think>",
        "<|channel|>analysis<|message|>Check.<|end|><|channel|>final<|message|>{}<|return|>",
    ],
)
def test_scaffolding_is_taken_off(frame):
    assert answer_in(frame.format(ANSWER)) == ANSWER


def test_words_around_a_frame_are_kept():
    assert answer_in(f"Note.\n<final>{ANSWER}</final>\nBye.") == f"Note.\n{ANSWER}\nBye."


@pytest.mark.parametrize(
    "text",
    [
        MENTION,
        "Models put <think> before it and </think> after it.",
        'It ends with "</think>", and the answer follows.',
        f"Its template is:\n```xml\n<think>a</think>\n<final>b</final>\n{CALL}\n```",
        "The <final> round, and the <tool_call> tag, are new.",
        "    indented\nand more",
        "Disk is at 97%.\n\nAlso, qwen leaks its closing tag (</think>) into replies.",
        "模型会输出</think>标签，请升级。",
        "Bug: stray **</think>** in output. </think> is a tag.",
        "Summary: 3 failures.\n<final> is a new keyword.\nFix by Friday.",
        "The parser broke on <tool_call>{...} blocks.\n<tool_call> is its tag.",
        "Report:\n\n    <thought>indented code</thought>\n\nend",
    ],
)
def test_text_about_tags_stays_whole(text):
    assert answer_in(text) == text and not has_tool_call(text)


@pytest.mark.parametrize(
    "text", [CALL, f"I will look. {CALL}", "Look:\n<function=read_file>{}", '[TOOL_CALLS][{"name"']
)
def test_a_tool_call_in_text_is_recognised(text):
    assert has_tool_call(text)


@pytest.mark.parametrize(
    ("reply", "is_silent"),
    [
        *[(each, True) for each in ("NO REPLY", "SILENT", "NO_REPLY NO_REPLY", "**NO-REPLY**.")],
        *[(each, True) for each in ('{"action":"NO_REPLY"}', '```json\n{"r": "NO REPLY"}\n```')],
        *[(each, False) for each in ("No reply.", "NO REPLY from the bank", "SILENT failure")],
        *[
            (each, False)
            for each in (
                '{"action":"NO_REPLY","disk":99}',
                '{"alarm":"SILENT"}',
                '{"bank":"no_reply"}',
                "?",
            )
        ],
    ],
)
def test_near_misses_of_a_silence_marker(reply, is_silent):
    assert asks_for_silence(reply) == is_silent


@pytest.mark.parametrize(
    ("reply", "code", "output"),
    [
        (f"<think>Hm.</think>{MENTION}", None, MENTION),
        pytest.param(CALL, "bad_reply", None, marks=pytest.mark.slow),
        pytest.param("<think>Hm.</think>NO REPLY", "silence_marker", None, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("model", ["openai:m", *slow("ollama:m", "openrouter:a/m", "anthropic:m")])
def test_what_is_delivered(home, models, model, reply, code, output):
    models.script.append(reply)
    agent_jobs(home, {"model": model})
    entry = home.run("a")
    assert (entry["reason_code"], entry["output"]) == (code, output)


@pytest.mark.slow
@pytest.mark.parametrize("text", [None, "<think>First, let me"])
@pytest.mark.parametrize(
    ("job", "remedy"),
    [
        ({"max_output_tokens": 300}, 'raise "max_output_tokens"'),
        ({"max_budget_usd": 0.02}, "budget"),
    ],
)
def test_a_reply_that_was_all_reasoning_names_the_limit(home, models, text, job, remedy):
    models.script.append(Say(text, tokens=10**6))
    agent_jobs(home, job)
    entry = home.run("a")
    assert ending(entry) == ("failed", "empty_reply") and entry["usage"]["cost_usd"]
    assert "on reasoning" in entry["reason"] and entry["reason"].endswith(remedy)


@pytest.mark.slow
@pytest.mark.parametrize("fee", [0.001, 0])
def test_with_the_users_own_key_openrouters_upstream_cost_counts(home, models, fee):
    models.script.append(Say("summary", cost=fee, upstream_cost=0.02))
    agent_jobs(home, {"model": "openrouter:a/m"})
    assert home.run("a")["usage"]["cost_usd"] == pytest.approx(0.02 + fee)


@pytest.mark.slow
@pytest.mark.parametrize("is_official", [True, False])
def test_openais_own_endpoint_gets_the_responses_api(home, models, is_official):
    endpoints = "from runner_builtins.agents.endpoints import PROVIDERS"
    site = home.write(
        "site/sitecustomize.py", f"{endpoints}\nPROVIDERS['openai'] = '{models.url}/v1'"
    )
    home.write("notes.txt", "the notes")
    models.script.append(call("read_file", path="notes.txt"))
    job = {
        "model": "openai:gpt-6-astra",
        "env": {"PYTHONPATH": str(site.parent)} if is_official else {},
    }
    agent_jobs(home, job, prices={"openai:gpt-6-astra": PRICE})
    entry = home.run("a")
    assert (entry["reason"], entry["output"]) == (
        None,
        "summary",
    ) and "the notes" in models.prompt()
    assert entry["usage"]["cost_usd"] == pytest.approx(sum(models.bill))
    path = "/v1/responses" if is_official else "/v1/chat/completions"
    assert {request.path for request in models.requests} == {path}
    if is_official:
        assert {(body["store"], body["max_output_tokens"]) for body in models.bodies} == {
            (False, 8192)
        }


@pytest.mark.parametrize(
    ("written", "spelling"),
    [
        ("gpt-5.4", "openai:gpt-5.4"),
        ("o3", "openai:o3"),
        ("Claude-Sonnet-4-6", "anthropic:claude-sonnet-4-6"),
        ("anthropic/claude-sonnet-4.6", "anthropic:claude-sonnet-4-6"),
        ("openai/gpt-5.4", "openai:gpt-5.4"),
        ("google/gemini-2.5-pro", "openrouter:google/gemini-2.5-pro"),
        ("qwen3:8b", "ollama:qwen3:8b"),
        ("llama3:8b", "ollama:llama3:8b"),
    ],
)
def test_a_well_known_name_gets_its_exact_spelling(written, spelling):
    job = Job(name="a", timezone="UTC")
    assert f'write "{spelling}"' in check_model(written, job)
    assert check_model(spelling, job) is None
