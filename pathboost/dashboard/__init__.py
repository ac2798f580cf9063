"""The Streamlit dashboard: server, session state, workspace storage and the components of each page."""
