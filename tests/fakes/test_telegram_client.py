"""python-telegram-bot, a real client, reads from the Telegram fake."""

import asyncio
import time

import pytest
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity
from telegram.error import BadRequest, Conflict, NetworkError, RetryAfter
from telegram.request import HTTPXRequest

from fakes.telegram import Telegram

pytestmark = [pytest.mark.slow, pytest.mark.anyio]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def fake():
    with Telegram() as fake:
        yield fake


@pytest.fixture
async def bot(fake):
    direct = HTTPXRequest(connection_pool_size=4, httpx_kwargs={"trust_env": False})
    async with Bot(
        fake.token, f"{fake.url}/bot", request=direct, get_updates_request=direct
    ) as bot:
        yield bot


def keyboard(**data):
    buttons = [InlineKeyboardButton(label, callback_data=each) for label, each in data.items()]
    return InlineKeyboardMarkup([buttons])


async def texts(bot, **options):
    return [update.message.text for update in await bot.get_updates(**options)]


async def waiting_poll(fake, bot):
    poll = asyncio.create_task(texts(bot, timeout=30))
    async with asyncio.timeout(5):
        while not fake.waiting_poll:
            await asyncio.sleep(0.01)
    return asyncio.wait_for(poll, 5)


async def test_an_offset_deletes_earlier_updates(fake, bot):
    for text in "abcd":
        fake.write(text)
    first, _ = await bot.get_updates(limit=2)
    assert await texts(bot) == list("abcd")
    assert await texts(bot, offset=first.update_id + 1) == list("bcd")
    assert await texts(bot) == list("bcd")
    assert await texts(bot, offset=-1) == ["d"]
    assert await texts(bot) == ["d"]


async def test_a_replay_comes_once_despite_the_offset(fake, bot):
    fake.write("a")
    [update] = await bot.get_updates()
    fake.replay_last()
    assert await bot.get_updates(offset=update.update_id + 1) == (update,)
    assert await bot.get_updates(offset=update.update_id + 1) == ()


async def test_messages_say_who_wrote_where_and_when(fake, bot):
    sent = await bot.send_message(fake.chat, "report", message_thread_id=int(fake.thread))
    fake.write("/status@tick_test_bot a", age=600, reply_to=fake.messages[0])
    fake.write("b", fake.colleague, chat=fake.colleague, forwarded=True)
    fake.write("c", bot=True)
    reply, private, robot = (update.message for update in await bot.get_updates())
    assert (reply.reply_to_message, str(reply.from_user.id)) == (sent, fake.user)
    assert str(reply.message_thread_id) == fake.thread
    assert reply.date.timestamp() == pytest.approx(time.time() - 600, abs=10)
    assert list(reply.parse_entities(["bot_command"]).values()) == ["/status@tick_test_bot"]
    assert (private.chat.type, private.forward_origin.type) == ("private", "user")
    assert (robot.from_user.is_bot, reply.from_user.is_bot) == (True, False)
    assert (await private.reply_text("d", do_quote=True)).reply_to_message == private
    assert fake.messages[1].chat == fake.colleague


async def test_updates_expire(fake, bot):
    await bot.send_message(fake.chat, "a")
    fake.write("gone", age=24 * 3600 + 1)
    fake.write("kept", age=24 * 3600 - 30)
    fake.press(fake.messages[0], data="gone", age=151)
    fake.press(fake.messages[0], data="kept", age=120)
    message, press = await bot.get_updates()
    assert (message.message.text, press.callback_query.data) == ("kept", "kept")


async def test_allowed_updates_lasts_and_spares_earlier_updates(fake, bot):
    fake.write("before")
    await bot.get_updates(allowed_updates=["callback_query"])
    await bot.get_updates()
    fake.write("dropped")
    await bot.get_updates(allowed_updates=[])
    fake.write("after")
    assert await texts(bot) == ["before", "after"]


async def test_a_long_poll_ends_on_time_on_request_or_with_an_update(fake, bot):
    start = time.monotonic()
    assert await texts(bot, timeout=1) == []
    assert time.monotonic() - start >= 1
    poll = await waiting_poll(fake, bot)
    fake.stop_long_polls()
    assert await poll == []
    poll = await waiting_poll(fake, bot)
    fake.write("a")
    assert await poll == ["a"]


async def test_a_second_reader_or_a_webhook_is_a_conflict(fake, bot):
    poll = await waiting_poll(fake, bot)
    assert await texts(bot) == []
    assert fake.waiting_poll
    assert await texts(bot, timeout=1) == []
    with pytest.raises(Conflict, match="other getUpdates"):
        await poll
    fake.webhook = "https://example.com/hook"
    with pytest.raises(Conflict, match="webhook is active"):
        await bot.get_updates()


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_read_faults_hit_only_reads(fake, bot):
    fake.read_faults = [fake.rate_limited(7), fake.accept_then_hang_up()]
    await bot.send_message(fake.chat, "a")
    fake.write("b")
    with pytest.raises(RetryAfter, match="7 seconds"):
        await bot.get_updates()
    with pytest.raises(NetworkError):
        await bot.get_updates()
    assert await texts(bot) == ["b"]
    assert len(fake.reads) == 3


async def test_callback_data_holds_1_to_64_bytes(fake, bot):
    await bot.send_message(fake.chat, "a", reply_markup=keyboard(Yes="é" * 32))
    for data in ("", "é" * 32 + "a"):
        with pytest.raises(BadRequest, match=r"(?i)button_data_invalid"):
            await bot.send_message(fake.chat, "b", reply_markup=keyboard(Yes=data))
    assert len(fake.messages) == 1


async def test_a_press_is_answered_once_and_soon(fake, bot):
    sent = await bot.send_message(fake.chat, "Run?", reply_markup=keyboard(Yes="y", No="n"))
    pressed = fake.press(fake.messages[0], "No", fake.colleague)
    fake.press(fake.messages[0], "Yes", age=60)
    fresh, old = (update.callback_query for update in await bot.get_updates())
    assert (fresh.data, str(fresh.from_user.id), fresh.message) == ("n", fake.colleague, sent)
    assert fresh.message.reply_markup == keyboard(Yes="y", No="n")
    await fresh.answer("Done")
    for query in (fresh.id, old.id, "1"):
        with pytest.raises(BadRequest, match="too old"):
            await bot.answer_callback_query(query)
    assert fake.answered == [pressed]


async def test_an_edit_drops_the_keyboard_unless_it_gives_one(fake, bot):
    sent = await bot.send_message(fake.chat, "a", reply_markup=keyboard(Yes="y"))
    [received] = fake.messages
    edited = await sent.edit_text("<b>b</b>", "HTML", reply_markup=keyboard(Undo="u"))
    assert (edited.text, fake.buttons(received)) == ("b", ["Undo"])
    await sent.edit_text("<b>b</b>", "HTML")
    assert fake.buttons(received) == []
    assert (received.id, received.text, received.edits) == (str(sent.id), "a", ["b", "b"])


async def test_bad_edits_are_refused(fake, bot):
    own, theirs = (await bot.send_message(fake.chat, "a")).id, int(fake.write("b").id)
    for message, text, entities, reason in [
        (own, "a", None, "not modified"),
        (own, "a" * 4097, None, "too long"),
        (own, "c", [MessageEntity("bold", 0, 2)], "bad end"),
        (theirs, "c", None, "can't be edited"),
        (1, "c", None, "not found"),
    ]:
        with pytest.raises(BadRequest, match=reason):
            await bot.edit_message_text(text, fake.chat, message, entities=entities)
    assert fake.messages[0].edits == []
