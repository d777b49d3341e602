import cpp_cards
import pytest


@pytest.fixture(params=cpp_cards.EVERYWHERE)
def card(request):
    with cpp_cards.using(request.param) as card:
        yield card


@pytest.fixture(params=cpp_cards.EMULATED)
def emulated_card(request):
    with cpp_cards.using(request.param) as card:
        yield card
