"""The page that shows replays, runs and live games; its server; and exports of replays."""
