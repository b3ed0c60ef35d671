"""The game types that have routes and pages of their own. A new one adds its folder, and its views here."""

from arbiter.web.gomoku.views import GomokuViews
from arbiter.web.werewolf.views import WerewolfViews

GAME_VIEWS = {views.game_type: views for views in (GomokuViews("gomoku"), WerewolfViews("werewolf"))}
