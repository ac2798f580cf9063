"""Chemical space: is my set biased, and which diverse few should I make next?"""

from pathboost.dashboard import state
from pathboost.dashboard.space.exports import show_export_tabs
from pathboost.dashboard.space.map_view import show_map, show_summary
from pathboost.dashboard.space.settings import choose_clustering
from pathboost.dashboard.widgets import show_header

show_header("Chemical space", "Is my set biased, and which diverse few should I make next?")
data = state.require_dataset()
record = state.get_dataset_record()
assert record is not None
view = choose_clustering(data, record)
show_summary(view)
show_map(view)
show_export_tabs(view)
